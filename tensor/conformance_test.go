package tensor_test

import (
	"testing"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/provider"
	"github.com/ortshim/go-ortshim/provider/host"
	"github.com/ortshim/go-ortshim/provider/providertest"
	"github.com/ortshim/go-ortshim/tensor/tensortest"
)

// relabelled passes a provider off as another kind of memory, without paging.
type relabelled struct {
	provider.Provider
	kind memoryinfo.Kind
}

func (r relabelled) Info() memoryinfo.Info {
	info, _ := memoryinfo.New(r.kind, 0)
	return info
}

func pinned() provider.Provider { return relabelled{host.New(), memoryinfo.CUDAPinned} }

// fussy has a kernel that declines odd widths.
type fussy struct{ provider.Provider }

func (f fussy) CopyStrided(c provider.StridedCopy) error {
	if c.Width%2 != 0 {
		return provider.ErrUnsupported
	}
	return f.Provider.(provider.StridedCopier).CopyStrided(c)
}

func TestConformance(t *testing.T) {
	device := func(config providertest.Config) func(*testing.T) provider.Provider {
		return func(t *testing.T) provider.Provider { return providertest.NewDevice(t, config).Provider() }
	}
	for name, open := range map[string]func(*testing.T) provider.Provider{
		"host":             func(*testing.T) provider.Provider { return host.New() },
		"pinned":           func(*testing.T) provider.Provider { return pinned() },
		"slabs":            device(providertest.Config{}),
		"pages and kernel": device(providertest.Config{Pager: true, Strided: true}),
		"fussy kernel":     func(t *testing.T) provider.Provider { return fussy{device(providertest.Config{Strided: true})(t)} },
	} {
		t.Run(name, func(t *testing.T) { tensortest.Run(t, open) })
	}
}
