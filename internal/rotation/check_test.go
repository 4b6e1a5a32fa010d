package rotation

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestARemovalIsCheckedOnceAMinute(t *testing.T) {
	g := NewWithT(t)
	asked := func(answer error, subject func(second int) Subject) (seconds []int) {
		var check Check
		for second := range 150 {
			check = check.Renewed(subject(second), monday.Add(time.Duration(second)*time.Second), func() error {
				seconds = append(seconds, second)
				return answer
			})
			g.Expect(errors.Is(check.Err, answer)).To(BeTrue())
		}
		return seconds
	}
	same := func(int) Subject { return Subject{Node: "a"} }
	g.Expect(asked(nil, same)).To(Equal([]int{0, 60, 120}))
	g.Expect(asked(errors.New("forbidden"), same)).To(Equal([]int{0, 5, 15, 35, 75, 135}))
	g.Expect(asked(nil, func(second int) Subject { return Subject{Generation: int64(second / 100)} })).To(Equal([]int{0, 60, 100}))
}
