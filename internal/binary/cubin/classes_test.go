package cubin

import (
	"regexp"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/cubin/cubintest"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// classRules give nvdisasm's text its class; the first that matches holds.
var classRules = []struct {
	pattern *regexp.Regexp
	class   isa.GPUClass
}{
	{regexp.MustCompile(`^HFMA2\S* R\d+, -RZ, RZ, [^RUc]`), isa.GPUOther},
	{regexp.MustCompile(`^(LDGSTS|UTMALDG|UBLKCP\.S\.G)\b`), isa.GlobalToShared},
	{regexp.MustCompile(`^(UTMASTG|UBLKCP)\b`), isa.SharedToGlobal},
	{regexp.MustCompile(`^(LDG|SULD|TEX|TLD4?|TXD)\b`), isa.GlobalLoad},
	{regexp.MustCompile(`^(STG|SUST)\b`), isa.GlobalStore},
	{regexp.MustCompile(`^LDSM?\b`), isa.SharedLoad},
	{regexp.MustCompile(`^(STSM?|STAS|UMEMSETS)\b`), isa.SharedStore},
	{regexp.MustCompile(`^LDL\b`), isa.LocalLoad},
	{regexp.MustCompile(`^STL\b`), isa.LocalStore},
	{regexp.MustCompile(`^LD\b`), isa.GenericLoad},
	{regexp.MustCompile(`^ST\b`), isa.GenericStore},
	{regexp.MustCompile(`^U?LDCU?\b`), isa.ConstantLoad},
	{regexp.MustCompile(`^(H(ADD|MUL|FMA|MNMX)2|VHMNMX|Q(ADD|MUL|FMA)4|MUFU\.\w+\.B?F16)`), isa.FP16},
	{regexp.MustCompile(`^(D(ADD|MUL|FMA)\b|MUFU\.\w+64H)`), isa.FP64},
	{regexp.MustCompile(`^(U?F(ADD|MUL|FMA|MNMX|SWZADD)|MUFU)`), isa.FP32},
	{regexp.MustCompile(`^[A-Z]+MMA\b`), isa.Matrix},
	{regexp.MustCompile(`^(ATOM[SG]?|RED(G|AS)?|SUATOM|SURED|UTMAREDG|UBLKRED)\b`), isa.GPUAtomic},
	{regexp.MustCompile(`^(BAR|SYNCS|ARRIVES|UCGABAR_(ARV|WAIT)|UTCBAR)\b`), isa.GPUBarrier},
}

func classOfText(text string) isa.GPUClass {
	if strings.HasPrefix(text, "@") {
		_, text, _ = strings.Cut(text, " ")
	}
	for _, rule := range classRules {
		if rule.pattern.MatchString(text) {
			return rule.class
		}
	}
	return isa.GPUOther
}

func TestEveryClassIsNvdisasms(t *testing.T) {
	cubintest.Each(t, func(t *testing.T, c *cubintest.Cubin) {
		file, err := objfile.Open(c.Path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		d := NewDecoder(file)
		if d == nil {
			return
		}
		classify, lines := d.Classifier(nil), c.Lines()
		for _, listed := range lines {
			if got, _ := classify(file.At(listed.Addr)); got != classOfText(listed.Text) {
				t.Errorf("%#x %s has class %c, want %c", listed.Addr, listed.Text, got, classOfText(listed.Text))
			}
		}
		t.Log(len(lines), "instructions")
	})
}
