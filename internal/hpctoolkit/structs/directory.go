// Package structs fills the structs directory of an HPCToolkit measurement directory.
//
// A structure file there may be the only record of a binary that has since
// been rebuilt. So one is replaced only by a file for the same build that has
// no less in it, unless Options.Force is set; and it is replaced whole or not at all.
package structs

import (
	"context"
	"io"
	"regexp"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/costs/modules"
	measured "github.com/loopscope/loopscope/internal/profile/hpcrun"
)

// Options say which modules get structure, and how.
type Options struct {
	Binary banal.Options // its Jobs is the size of the pool that all modules share
	Pretty bool
	Force  bool // replace files that would otherwise be kept

	SkipCPU, SkipGPU bool
	Exclude, Include []*regexp.Regexp // a module that matches both is analysed

	Memory   int64              // bytes that the analyses may take together; 0 for no limit
	Progress io.Writer          // shows a bar if it is a terminal
	Phase    func(ended string) // may be nil
	Say      func(string)       // told what cannot wait for the result; may be nil
}

func (o Options) endPhase(name string) {
	if o.Phase != nil {
		o.Phase(name)
	}
}

// finder returns the locator of one module, so that its files are closed as soon as it is done.
func (o Options) finder() *modules.Finder {
	return &modules.Finder{Options: o.Binary, BuildIDDir: modules.DefaultBuildIDDir()}
}

func (o Options) leavesOut(m *module) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(m.name) }
	if m.isGPU() && o.SkipGPU || !m.isGPU() && o.SkipCPU {
		return true
	}
	return slices.ContainsFunc(o.Exclude, matches) && !slices.ContainsFunc(o.Include, matches)
}

// Modules returns the names of the modules that Fill would analyse, sorted.
func Modules(ctx context.Context, dir string, o Options) (names, warnings []string, err error) {
	modules, warnings, err := readLoadMaps(ctx, dir, false, o)
	for _, m := range slices.DeleteFunc(modules, o.leavesOut) {
		names = append(names, m.name)
	}
	return names, warnings, err
}

// Fill gives each flagged module of a measurement directory its structure
// file. A module that fails has that as its Outcome, and the others go on.
func Fill(ctx context.Context, dir string, o Options) (Result, error) {
	if err := o.finder().CheckInputs(); err != nil {
		return Result{}, err
	}
	modules, warnings, err := readLoadMaps(ctx, dir, true, o)
	if err != nil {
		return Result{}, err
	}
	o.endPhase("read profiles")
	unlock, err := openStructs(dir, o)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	tasks, err := planTasks(dir, modules, o)
	if err == nil {
		err = runTasks(ctx, tasks, o)
	}
	result := Result{Warnings: warnings}
	for _, t := range tasks {
		result.Outcomes = append(result.Outcomes, t.Outcome)
	}
	o.endPhase("analyse and write")
	return result, err
}

// planTasks names a file for every module, so that leaving one out changes no other's name.
func planTasks(dir string, modules []*module, o Options) ([]*task, error) {
	structsDir, err := readStructsDir(dir)
	if err != nil {
		return nil, err
	}
	var tasks []*task
	for _, m := range modules {
		t := &task{Outcome: Outcome{Module: m.name}, module: m, identity: measured.Module(dir, m.name)}
		t.identity.Evidence = m.evidence
		if t.output, t.old = structsDir.fileFor(m, o.Binary.NoGPUCFG); !o.leavesOut(m) {
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}
