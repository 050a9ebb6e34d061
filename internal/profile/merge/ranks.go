package merge

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/loopscope/loopscope/internal/profile"
)

// numberRanks gives each recording the rank that its name has, or else that of
// its position. So a rank whose file is missing does not renumber the others.
func numberRanks(inputs []recording) {
	paths := translate(inputs, recording.name)
	ranks := distinctNumbers(translate(paths, filepath.Base))
	if ranks == nil {
		ranks = distinctNumbers(paths) // as in rank3/perf.data
	}
	for i := range inputs {
		switch {
		case inputs[i].dir != "", len(inputs) == 1 && !namesRank(filepath.Base(paths[i])):
			inputs[i].rank = profile.Unknown
		case ranks != nil:
			inputs[i].rank = ranks[i]
		default:
			inputs[i].rank = int32(i)
		}
	}
}

// namesRank tells perf.data.3 and rank3.data from O3.data, where there is no other name to compare with.
func namesRank(name string) bool {
	return len(numbersIn(name)) == 1 && (strings.HasPrefix(name, "perf.data.") || strings.Contains(strings.ToLower(name), "rank"))
}

// distinctNumbers returns the number that differs in all the names, or nil. Of
// several, such as a rank and a process ID, it takes the one that stays lowest.
func distinctNumbers(names []string) (best []int32) {
	lists := translate(names, numbersIn)
	for fromEnd := 1; !slices.ContainsFunc(lists, func(list []int32) bool { return len(list) < fromEnd }); fromEnd++ {
		numbers := translate(lists, func(list []int32) int32 { return list[len(list)-fromEnd] })
		distinct := len(slices.Compact(slices.Sorted(slices.Values(numbers)))) == len(numbers)
		if distinct && (best == nil || slices.Max(numbers) < slices.Max(best)) {
			best = numbers
		}
	}
	return best
}

// numbersIn returns the numbers that are words of a name, or end one as in rank3.
func numbersIn(name string) (numbers []int32) {
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if n, err := strconv.ParseInt(strings.TrimLeftFunc(word, unicode.IsLetter), 10, 32); err == nil {
			numbers = append(numbers, int32(n))
		}
	}
	return numbers
}

// cutTimestamp removes what perf record --switch-output adds to a name: the date and time to a hundredth of a second.
func cutTimestamp(path string) (stem string, found bool) {
	ext := filepath.Ext(path)
	if len(ext) != len(".2006010215040500") || strings.Trim(ext[1:], "0123456789") != "" {
		return path, false
	}
	return strings.TrimSuffix(path, ext), true
}

// joinSlices makes one recording of the files whose names differ only in a timestamp.
func joinSlices(inputs []recording) []recording {
	var joined []recording
	byStem := map[string]int{}
	for _, in := range inputs {
		stem, isSlice := cutTimestamp(filepath.Clean(in.path))
		i, known := byStem[stem]
		switch {
		case !isSlice:
			joined = append(joined, in)
		case !known:
			in.slices = []string{in.path}
			byStem[stem], joined = len(joined), append(joined, in)
		default:
			joined[i].slices = append(joined[i].slices, in.path)
		}
	}
	for _, i := range byStem {
		slices.SortFunc(joined[i].slices, func(a, b string) int { return strings.Compare(filepath.Ext(a), filepath.Ext(b)) })
		joined[i].path = joined[i].slices[0]
	}
	return joined
}
