package memoryinfo

import (
	"fmt"
	"strconv"
	"strings"
)

// Parse reads a name with an optional device number, as people type it:
// "CPU", "cuda:1", "cuda_pinned", " Neuron : 0 ".
func Parse(text string) (Info, error) {
	name, number, numbered := strings.Cut(text, ":")
	kind, err := kindNamed(name)
	if err != nil {
		return Info{}, err
	}
	id := 0
	if numbered {
		if id, err = strconv.Atoi(strings.TrimSpace(number)); err != nil {
			return Info{}, fmt.Errorf("device %q: want a device number after the colon, as in cuda:0", text)
		}
	}
	return New(kind, id)
}

// MarshalText writes the form that [Parse] reads.
func (i Info) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText calls [Parse].
func (i *Info) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*i = parsed
	}
	return err
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func kindNamed(name string) (Kind, error) {
	bare := separators.Replace(strings.TrimSpace(name))
	for _, kind := range Kinds() {
		if strings.EqualFold(bare, kind.String()) {
			return kind, nil
		}
	}
	return 0, unknown(name)
}

func unknown(name string) error {
	known := make([]string, len(kinds))
	for i := range kinds {
		known[i] = kinds[i].name
	}
	return fmt.Errorf("memory %q is %w; the known ones are %s", name, ErrNotImplemented, strings.Join(known, ", "))
}
