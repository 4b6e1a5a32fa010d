package gce

import (
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyComputeEngineCanSayThatAnInstanceIsGone(t *testing.T) {
	g := NewWithT(t)
	read := func(code int, body string) (answer, error) {
		return operationIn(&http.Response{StatusCode: code, Status: http.StatusText(code), Body: io.NopCloser(strings.NewReader(body))})
	}
	g.Expect(read(http.StatusOK, `{"kind":"compute#operation","name":"operation-1"}`)).To(HaveField("Name", "operation-1"))
	g.Expect(read(http.StatusNotFound, `{"error":{"code":404,"message":"The resource 'pool-1' was not found"}}`)).To(BeZero())
	g.Expect(read(http.StatusOK, `<html>Sign in</html>`)).Error().To(MatchError(ContainSubstring("not Compute Engine's")))
	g.Expect(read(http.StatusNotFound, `<html>Not Found</html>`)).Error().To(MatchError(ContainSubstring("not Compute Engine's")))
	g.Expect(read(http.StatusForbidden, `{"error":{"code":403,"message":"No permission"}}`)).Error().To(MatchError("Forbidden: No permission"))
}
