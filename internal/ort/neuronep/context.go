package neuronep

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
)

// The operator, and the attributes of its schema that ortshim uses.
const (
	domain   = "com.microsoft"
	operator = "EPContext"

	sourceKey   = "source"           // Name
	embeddedKey = "embed_mode"       // 1, the default, or 0
	neffKey     = "ep_cache_context" // the NEFF, or else its path from the model's folder
	namesKey    = "notes"            // tensorNames, as JSON
)

// tensorNames gives the NEFF's name for each of a node's inputs and outputs, so
// that tools may rename the graph's values.
type tensorNames struct {
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
}

// parseNames reads the attribute. Without it, the values' own names serve.
func parseNames(attribute []byte, node *capi.Node) (names tensorNames, err error) {
	if len(attribute) == 0 {
		return tensorNames{namesOf(node.Inputs), namesOf(node.Outputs)}, nil
	}
	if err := json.Unmarshal(attribute, &names); err != nil {
		return names, fmt.Errorf(`attribute %s: %w; want {"inputs": [NAME...], "outputs": [NAME...]}`, namesKey, err)
	}
	if len(names.Inputs) != len(node.Inputs) || len(names.Outputs) != len(node.Outputs) {
		return names, fmt.Errorf("attribute %s names %d inputs and %d outputs, but the node has %d and %d",
			namesKey, len(names.Inputs), len(names.Outputs), len(node.Inputs), len(node.Outputs))
	}
	return names, nil
}

func namesOf(ports []capi.Port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	return names
}

func neffOf(node *capi.Node) ([]byte, error) {
	value := node.Bytes(neffKey)
	if embedded, ok := node.Int(embeddedKey); !ok || embedded != 0 {
		return value, nil
	}
	neff, err := readBeside(node.ModelPath, string(value))
	if err != nil {
		return nil, fmt.Errorf("read the NEFF %.200q: %w", value, err)
	}
	return neff, nil
}

// readBeside reads a file in or below the model's folder. A model may come from
// anyone, so neither the path nor a link along it may lead elsewhere.
func readBeside(model, path string) ([]byte, error) {
	if model == "" {
		return nil, errors.New("a model loaded from memory has no folder; load it from its file, or embed the NEFF")
	}
	if !filepath.IsLocal(path) {
		return nil, errors.New("the path must stay inside the model's folder")
	}
	folder, err := os.OpenRoot(filepath.Dir(model))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if info, err := folder.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe would block
		return nil, errors.New("it is not a regular file")
	}
	return folder.ReadFile(path)
}
