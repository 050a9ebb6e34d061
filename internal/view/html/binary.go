package html

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/facts"
	"github.com/loopscope/loopscope/internal/nest"
	"github.com/loopscope/loopscope/internal/source"
)

func analyse(*attribute.Result, attribute.ScopeID) *nest.Nest { return nil }

func (s *subject) instructions(attribute.ModuleID, []inline.Range) []facts.Instruction { return nil }

func (s *subject) sourceRecord(_ attribute.ModuleID, path string) source.Record {
	return source.Record{Path: path}
}
