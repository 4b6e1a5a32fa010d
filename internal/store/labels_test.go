package store_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"understudy.sh/understudy/internal/store"
)

func TestALookUpFindsOneBudgetAmongThousandsThatShareLabels(t *testing.T) {
	for name, labelsOf := range map[string]func(workload string) map[string]string{
		"one version": func(workload string) map[string]string { return map[string]string{"app": workload, "version": "v1"} },
		"one chart": func(workload string) map[string]string {
			return map[string]string{"app.kubernetes.io/instance": workload, "app.kubernetes.io/name": "shop"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			filed := map[string][]string{}
			for i := range 2000 {
				workload := fmt.Sprint("shop-", i)
				budget := &policyv1.PodDisruptionBudget{
					Name: "understudy-" + workload,
					Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: labelsOf(workload)}},
				}
				for _, key := range store.Keys(budget) {
					filed[key] = append(filed[key], budget.Name)
				}
			}
			var found []string
			for _, key := range store.Selecting(labelsOf("shop-7")) {
				found = append(found, filed[string(key)]...)
			}
			NewWithT(t).Expect(found).To(ConsistOf("understudy-shop-7"))
		})
	}
}
