package arm64

import (
	"math/rand/v2"
	"testing"
)

func TestEveryFormApplies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, group := range allForms() {
		for _, f := range group {
			applies := false
			for try := 0; try < 50_000 && !applies; try++ {
				applies = f.expand(word(random.Uint32())&^f.mask|f.value) != nil
			}
			if len(f.pattern) != 32 || !applies {
				t.Errorf("the row %s %s never applies", f.pattern, f.template)
			}
		}
	}
}
