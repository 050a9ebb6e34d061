package html

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/loopscope/loopscope/internal/base/version"
)

//go:embed web/page.html web/styles/*.css web/src/*.js
var web embed.FS

// pack returns data as the page stores it, and its size once unpacked.
func pack(d *data) (packed string, size int, err error) {
	plain, err := json.Marshal(d)
	if err != nil {
		return "", 0, err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := w.Write(plain); err != nil {
		return "", 0, err
	}
	if err := w.Close(); err != nil {
		return "", 0, err
	}
	return base64.StdEncoding.EncodeToString(compressed.Bytes()), len(plain), nil
}

// render writes the page. Source text stays uncompressed, so that grep shows what a page gives away.
func render(w io.Writer, title, packed string, sources []sourceFile) error {
	page, err := web.ReadFile("web/page.html")
	if err != nil {
		return err
	}
	styles, importMap, err := assets()
	if err != nil {
		return err
	}
	// Marshal escapes "<", so no string can end its script element.
	sourcesJSON, err := json.Marshal(sources)
	if err != nil {
		return err
	}
	hash := sha256.Sum256(importMap)
	_, err = strings.NewReplacer(
		"{{.Title}}", html.EscapeString(shown(title)),
		"{{.Version}}", version.String(),
		"{{.Styles}}", styles,
		"{{.ImportMap}}", string(importMap),
		"{{.ImportMapHash}}", base64.StdEncoding.EncodeToString(hash[:]),
		"{{.Sources}}", string(sourcesJSON),
		"{{.Data}}", packed,
	).WriteString(w, string(page))
	return err
}

// assets returns the style sheets joined, and an import map that holds each module as a data URL.
// That puts plain modules into one file with no bundler.
func assets() (styles string, importMap []byte, err error) {
	imports := map[string]string{}
	err = fs.WalkDir(web, "web", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := web.ReadFile(name)
		switch path.Ext(name) {
		case ".css":
			styles += string(content)
		case ".js":
			content = fmt.Appendf(content, "//# sourceURL=%s\n", entry.Name())
			imports["#"+entry.Name()] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(content)
		}
		return err
	})
	if err != nil {
		return "", nil, err
	}
	importMap, err = json.Marshal(map[string]map[string]string{"imports": imports})
	return styles, importMap, err
}
