package cluster

import (
	"bytes"
	"context"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Metrics holds scraped series by the name of their metric.
type Metrics map[string][]*dto.Metric

// Scrape reads the metrics of replicas, as an administrator.
func (c *Connection) Scrape(ctx context.Context, addresses ...string) (Metrics, error) {
	metrics := Metrics{}
	for _, address := range addresses {
		config := rest.CopyConfig(c.Config)
		// The metrics server signs its own certificate.
		config.Host, config.TLSClientConfig = "https://"+address, rest.TLSClientConfig{Insecure: true}
		server, err := kubernetes.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		text, err := server.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
		if err != nil {
			return nil, err
		}
		for name, family := range families {
			metrics[name] = append(metrics[name], family.GetMetric()...)
		}
	}
	return metrics, nil
}

// Sum adds up the series of a metric that have all these labels, each as "name=value". A histogram gives its count.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name] {
		missing := slices.Clone(labels)
		for _, pair := range series.GetLabel() {
			missing = slices.DeleteFunc(missing, func(label string) bool { return label == pair.GetName()+"="+pair.GetValue() })
		}
		if len(missing) == 0 {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}
