package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/internal/base/text"
)

// allowAbbreviations takes the start of exactly one of the options for the
// whole, as the programs that we stand in for do. Our own options stay out of
// the list, so that a new one never breaks a user's script.
func allowAbbreviations(flags *pflag.FlagSet, options string) {
	known := strings.Fields(options)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		starts := func(option string) bool { return strings.HasPrefix(option, name) }
		if i := slices.IndexFunc(known, starts); i >= 0 && !slices.ContainsFunc(known[i+1:], starts) {
			name = known[i]
		}
		return pflag.NormalizedName(name)
	})
}

// maxOptionFiles stops a file that names itself.
const maxOptionFiles = 2000

// expandOptionFiles puts the words in FILE in the place of each @FILE. As in
// binutils, they may name more files, and an argument that names none stays.
func expandOptionFiles(args []string) ([]string, error) {
	for i, files := 0, 0; i < len(args); {
		path, marked := strings.CutPrefix(args[i], "@")
		if !marked || !exists(path) {
			i++
			continue
		}
		if files++; files > maxOptionFiles {
			return nil, fmt.Errorf("@%s: more than %d files of options; does one name itself?", path, maxOptionFiles)
		}
		words, err := readWords(path)
		if err != nil {
			return nil, err
		}
		args = slices.Concat(args[:i], words, args[i+1:])
	}
	return args, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readWords splits at white space outside quotes. Unlike a shell's, a backslash escapes inside single quotes too.
func readWords(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	content, err := io.ReadAll(text.Decode(file))
	const quoted = `"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'`
	quotes, escapes := regexp.MustCompile(`(?s)(\\.)|`+quoted), regexp.MustCompile(`(?s)\\(.)`)
	words := regexp.MustCompile(`(?s)(?:\\.|`+quoted+`|\S)+`).FindAllString(string(content), -1)
	for i, word := range words {
		words[i] = escapes.ReplaceAllString(quotes.ReplaceAllString(word, "$1$2$3"), "$1")
	}
	return words, err
}
