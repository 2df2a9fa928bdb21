// Package python holds the source of the Python package, so that libortshim.so can
// bring it to a program that does not import it.
package python

import (
	"embed"
	"encoding/json"
	"io/fs"
)

//go:embed bootstrap.py ortshim/*.py
var files embed.FS

// Bootstrap returns a statement that runs bootstrap.py, which describes the argument.
func Bootstrap(everySession bool) string {
	sources := map[string]string{}
	names, _ := fs.Glob(files, "ortshim/*.py") // none of this can fail
	for _, name := range append(names, "bootstrap.py") {
		text, _ := files.ReadFile(name)
		sources[name] = string(text)
	}
	arguments, _ := json.Marshal(map[string]any{"sources": sources, "every_session": everySession})
	quoted, _ := json.Marshal(string(arguments))
	// It runs in the program's __main__, and must leave no name there.
	return `(lambda given, names: exec(compile(given["sources"]["bootstrap.py"], "<ortshim>", "exec"), names) or names["main"](**given))` +
		`(__import__("json").loads(` + string(quoted) + `), {"__name__": "ortshim bootstrap"})`
}
