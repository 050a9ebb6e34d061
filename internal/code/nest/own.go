package nest

import (
	"fmt"
	"path"
	"sync"

	"github.com/loopscope/loopscope/inline"
)

// packageFiles are where systems, compilers and package managers keep sources.
// /usr/src and the rest of /opt are missing because containers build there.
var packageFiles = Globs{
	"/usr/{include,lib,lib32,lib64,libexec,share}/**",
	"/usr/local/{include,lib,lib64,share,go,cuda*}/**",
	"/{usr/*,opt/**}/include/**",
	"/opt/{intel,nvidia,rocm*,cray,arm,ibm,rh,homebrew,conda}/**",
	"/{nix/store,gnu/store,cvmfs,rustc,rust/deps}/**",
	"/{Library/Developer,Applications/Xcode*}/**",
	"**/{include/c++,lib/gcc,lib/clang,sysroot/usr,libstdc++-v3}/**",
	"**/{opt/spack,.spack-env,site-packages,dist-packages,_deps,vcpkg_installed,.conan,.conan2}/**",
	"**/{envs/*,{mini,ana}conda*,{mini,mamba}forge*,software/*/*,targets/*-linux}/include/**",
	"**/{.cargo/registry,.cargo/git,.rustup,pkg/mod}/**",
	"**/<*>", // <built-in> and the like
}

// Own tells the user's source files from those of libraries. It is safe for concurrent use.
type Own struct {
	globs Globs
	known sync.Map // file → bool
}

// NewOwn takes the patterns of --own-code. With none, the user's files are
// those outside system and package prefixes.
func NewOwn(patterns []string) (*Own, error) {
	globs, err := NewGlobs(patterns)
	if err != nil {
		return nil, fmt.Errorf("--own-code: %w", err)
	}
	return &Own{globs: globs}, nil
}

// File reports whether a source file is the user's. An unknown file is not.
func (o *Own) File(file string) bool {
	if file == "" {
		return false
	}
	if own, ok := o.known.Load(file); ok {
		return own.(bool)
	}
	clean := path.Clean(file)
	own := o.globs.Match(clean) || len(o.globs) == 0 && !packageFiles.Match(clean)
	o.known.Store(file, own)
	return own
}

// OwnLine gives the user's innermost line at or around a statement, and the
// node that holds that line: where a library's inlined code is charged.
func (o *Own) OwnLine(p *inline.Proc, s inline.Stmt) (inline.Position, inline.NodeID, bool) {
	if at := p.Position(s.File, s.Line); o.File(at.File) {
		return at, s.Node, true
	}
	for node := s.Node; node != inline.Root; node = p.Tree.Parent(node) {
		if call, ok := p.Tree.Call(node); ok && o.File(p.Strings.Get(call.File)) {
			return p.Position(call.File, call.Line), p.Tree.Parent(node), true
		}
	}
	return inline.Position{}, inline.Root, false
}
