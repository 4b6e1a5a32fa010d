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
	answer := func(code int, body string) error {
		return refusalIn(&http.Response{StatusCode: code, Status: http.StatusText(code), Body: io.NopCloser(strings.NewReader(body))})
	}
	g.Expect(answer(http.StatusOK, `{"kind":"compute#operation"}`)).To(Succeed())
	g.Expect(answer(http.StatusNotFound, `{"error":{"code":404,"message":"The resource 'pool-1' was not found"}}`)).To(Succeed())
	g.Expect(answer(http.StatusNotFound, `<html>Not Found</html>`)).To(MatchError(ContainSubstring("not Compute Engine's")))
	g.Expect(answer(http.StatusForbidden, `{"error":{"code":403,"message":"No permission"}}`)).To(MatchError("Forbidden: No permission"))
}
