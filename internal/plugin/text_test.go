package plugin

import (
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"pgregory.net/rapid"

	"understudy.sh/understudy/internal/hours"
)

func FuzzPrintable(f *testing.F) {
	for _, seed := range []string{"plain, 'quoted' and größer", "\x1b[2J", "a\r\nb\tc", "\u009b31m", "\u202egnp.exe", "\xff\x9b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shown := printable(text)
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) || strings.ToValidUTF8(shown, "") != shown {
			t.Errorf("%q is shown as %q", text, shown)
		}
		if again := printable(shown); again != shown {
			t.Errorf("%q, which is safe, is shown as %q", shown, again)
		}
	})
}

func FuzzParseSwitches(f *testing.F) {
	for _, seed := range []string{"everything", "Everything ", "pod|a|b", "node/a|ns/b", "node|", "pod|node/a", "no|/", "ns|a/../b", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		switches, err := parseSwitches(strings.Split(line, "|"))
		if (err == nil) == (len(switches) == 0) {
			t.Fatalf("got %v and %v", switches, err)
		}
		for _, found := range switches {
			if everything := typedName(line) == releaseAll; everything != (len(validation.IsDNS1123Subdomain(found.name)) > 0) {
				t.Errorf("%q would release %q", line, found.name)
			}
		}
	})
}

func TestAdviceReachesTheShellWordForWord(t *testing.T) {
	s := &session{flags: genericclioptions.NewConfigFlags(false)}
	*s.flags.Context, *s.flags.Impersonate, *s.flags.ImpersonateGroup = "Ann's cluster", "admin", []string{"on call"}
	words := []string{"patch", `{"a":"$HOME"}`, "two words", "*", "", "a;b", "~"}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf '%s|' "$@"; }; `+s.kubectl(words...)).Output()
	if want := strings.Join(words, "|") + "|--context=Ann's cluster|--as=admin|--as-group=on call|"; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestTimeline(t *testing.T) {
	now := time.Date(2030, 1, 1, 9, 40, 0, 0, time.FixedZone("", 5*3600+1800))
	in := func(hours float64) time.Time { return now.Add(time.Duration(hours * float64(time.Hour))).UTC() }
	open, err := hours.Parse([]string{"12:00 - 17:00"}, []string{"13:00 - 14:00"}, "Asia/Kolkata")
	if err != nil {
		t.Fatal(err)
	}
	line := newTimeline(now, in(23))
	got := strings.Join([]string{"", line.axis(), line.allowed(open), line.life(in(3), in(8)), line.life(time.Time{}, in(23)), line.life(in(1), in(-2))}, "\n")
	const want = `
|Tue 06:00  |Tue 12:00  |Tue 18:00  |Wed 00:00  |Wed 06:00
            ##  ######
       ======R.........x
       ==============================================x
       x=R`
	if got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestTimelineFitsAnyPlan(t *testing.T) {
	const year = 365 * 24 * 3600
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(rapid.Int64Range(60*year, 61*year).Draw(t, "now"), 0).UTC()
		retiredAt := now.Add(time.Duration(rapid.Int64Range(-year, year).Draw(t, "retired")) * time.Second)
		expiresAt := now.Add(time.Duration(rapid.Int64Range(-year, year).Draw(t, "expires")) * time.Second)
		last := expiresAt
		if retiredAt.After(last) {
			last = retiredAt
		}
		line := newTimeline(now, last)
		if life := line.life(retiredAt, expiresAt); len(life) > mostColumns || strings.Count(life, "R") != 1 || line.axis() == "" {
			t.Fatalf("drawn as %q", life)
		}
	})
}
