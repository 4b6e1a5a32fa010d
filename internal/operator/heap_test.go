package operator

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyASmallHeapIsCollectedLessOftenThanConfigured(t *testing.T) {
	const mib = 1 << 20
	g := NewWithT(t)
	g.Expect(gcPercent(25, 0)).To(Equal(200))
	g.Expect(gcPercent(25, 32*mib)).To(Equal(50))
	g.Expect(gcPercent(25, 500*mib)).To(Equal(25))
	g.Expect(gcPercent(400, 32*mib)).To(Equal(400))
	g.Expect(gcPercent(-1, 32*mib)).To(Equal(-1))
}
