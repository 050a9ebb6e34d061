package output

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
)

// A temporary name is a dot, the end of the target's name, this mark, and random letters.
const (
	temporaryMark = ".loopscope-"
	maxTargetPart = 200
)

func temporaryName(target string) string {
	return "." + nameEnd(target) + temporaryMark + rand.Text()[:10]
}

func nameEnd(name string) string { return name[max(0, len(name)-maxTargetPart):] }

// TargetOf reports whether name is that of a temporary file, such as a killed
// run leaves where files cannot be unnamed, and how its target's name ends.
func TargetOf(name string) (target string, isTemporary bool) {
	i := strings.LastIndex(name, temporaryMark)
	if i < 1 || name[0] != '.' {
		return "", false
	}
	return name[1:i], true
}

// A pending is a temporary file or directory, which must not outlive the process.
type pending struct {
	ctx       context.Context
	temporary string
	mu        sync.Mutex // keeps removal from cutting into finish
}

// unfinished is the set of every *pending that has not ended.
var unfinished sync.Map

// Abandon removes every output that is still being written. It is for a
// process that is about to exit while its work goes on, or is blocked.
func Abandon() {
	for key := range unfinished.Range {
		p := key.(*pending)
		p.mu.Lock() // for good, so that nothing is committed from here on
		p.remove()
	}
}

func (p *pending) start(ctx context.Context, temporary string) {
	p.ctx, p.temporary = ctx, temporary
	unfinished.Store(p, struct{}{})
}

// finish calls commit unless the context has ended.
func (p *pending) finish(commit func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	return commit()
}

// end removes whatever still has the temporary name.
func (p *pending) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove()
	unfinished.Delete(p)
}

// remove tries again if a writer adds to a directory while it is being emptied.
func (p *pending) remove() {
	for range 10 {
		if os.RemoveAll(p.temporary) == nil {
			return
		}
	}
}
