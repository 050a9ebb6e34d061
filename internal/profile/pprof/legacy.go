package pprof

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	google "github.com/google/pprof/profile"
)

// isLegacy recognises gperftools' CPU and heap profiles, and their like.
func isLegacy(head []byte) bool {
	const cpuHeader64, cpuHeader32 = "\x00\x00\x00\x00\x00\x00\x00\x00\x03", "\x00\x00\x00\x00\x03"
	return slices.ContainsFunc([]string{cpuHeader64, cpuHeader32, "heap profile:", "--- "},
		func(start string) bool { return bytes.HasPrefix(head, []byte(start)) })
}

// parseLegacy reads a profile that ends in a copy of /proc/PID/maps. The library
// cuts a path there at its first space, so spaces are hidden from it meanwhile.
func parseLegacy(data []byte) (*google.Profile, error) {
	const hiddenSpace = "\x1f"
	mapsLine := regexp.MustCompile(`[[:xdigit:]]+-[[:xdigit:]]+ [-rwxps]{4} [[:xdigit:]]+ [[:xdigit:]]+:[[:xdigit:]]+ \d+ +(\S[^\r\n]*\S)`)
	mapsStart := bytes.LastIndexByte(data, 0) + 1 // past a CPU profile's binary part
	maps := data[mapsStart:]
	for _, match := range mapsLine.FindAllSubmatchIndex(maps, -1) {
		path := maps[match[2]:match[3]]
		copy(path, bytes.ReplaceAll(path, []byte(" "), []byte(hiddenSpace)))
	}
	p, err := google.ParseData(data)
	if err != nil {
		return nil, err
	}
	for _, m := range p.Mapping {
		m.File = strings.ReplaceAll(m.File, hiddenSpace, " ")
	}
	return p, nil
}
