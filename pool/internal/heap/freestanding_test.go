package heap_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/ortshim/go-ortshim/"

// roots are where C threads enter Go: the core, and each method of each pager
// that says it is freestanding.
var roots = []string{
	module + "pool/internal/heap.Enter",
	module + "provider/host.(*Provider).Reserve",
	module + "provider/host.(*Provider).Unreserve",
	module + "provider/host.(*Provider).Commit",
	module + "provider/host.(*Provider).Decommit",
	module + "provider/host.(*Provider).Move",
}

// The goroutine may be used only to read its stack limit.
var goroutine = map[string]struct{ use, stackCheck *regexp.Regexp }{
	"amd64": {regexp.MustCompile(`\b(R14|FS)\b`), regexp.MustCompile(`^CMPQ \w+, 0x10\(R14\)$`)},
	"arm64": {regexp.MustCompile(`\b(R28|g)\b`), regexp.MustCompile(`^MOVD 16\(R28\), R16$`)},
}

func TestCoreIsFreestanding(t *testing.T) {
	for arch := range goroutine {
		t.Run(arch, func(t *testing.T) {
			program := disassemble(t, arch)
			reached, faults := program.audit(arch, roots...)
			require.Empty(t, faults)
			require.Contains(t, reached, module+"internal/tlsf.(*index).grow")
			require.Contains(t, reached, module+"internal/vm.Move")

			_, faults = program.audit(arch, "main.unfit", "runtime.LockOSThread")
			for _, want := range []string{"newobject", "panicBounds", "gcWriteBarrier", "uses the goroutine"} {
				require.Contains(t, strings.Join(faults, "\n"), want, "the audit must be able to fail")
			}
		})
		// Debuggers build this way. It may differ only in bounds checks, which
		// the build above shows can never fire.
		t.Run(arch+" unoptimised", func(t *testing.T) {
			_, faults := disassemble(t, arch, "-gcflags="+module+"...=-N -l").audit(arch, roots...)
			for _, fault := range faults {
				require.Contains(t, fault, "runtime.panicBounds")
			}
		})
	}
}

// A program maps each function to its instructions.
type program map[string][]string

func disassemble(t *testing.T, arch string, flags ...string) program {
	binary := filepath.Join(t.TempDir(), "core")
	build := exec.Command("go", append(append([]string{"build", "-o", binary}, flags...), "./testdata/core")...)
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = exec.Command("go", "tool", "objdump", "-s", `ortshim|syscall|^main\.|^math/bits|LockOSThread`, binary).CombinedOutput()
	require.NoError(t, err, "%s", output)

	p, function := program{}, ""
	for line := range strings.Lines(string(output)) {
		if header, ok := strings.CutPrefix(line, "TEXT "); ok {
			function, _, _ = strings.Cut(header, "(SB)")
		} else if fields := strings.Fields(line); len(fields) > 3 { // place, address, bytes, instruction
			p[function] = append(p[function], strings.Join(fields[3:], " "))
		}
	}
	return p
}

var branch = regexp.MustCompile(`^(?:CALL|JMP) (.+)\(SB\)$`)

// audit follows calls from roots, and reports what needs the Go runtime.
func (p program) audit(arch string, roots ...string) (reached map[string]bool, faults []string) {
	reached = map[string]bool{}
	var visit func(string)
	visit = func(function string) {
		// With a stack limit of zero, the call to grow the stack is never made.
		if reached[function] || strings.HasPrefix(function, "runtime.morestack") {
			return
		}
		reached[function] = true
		if p[function] == nil {
			faults = append(faults, "reaches "+function)
		}
		for _, instruction := range p[function] {
			if target := branch.FindStringSubmatch(instruction); target != nil {
				visit(target[1])
			} else if g := goroutine[arch]; g.use.MatchString(instruction) && !g.stackCheck.MatchString(instruction) {
				faults = append(faults, function+" uses the goroutine: "+instruction)
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return reached, faults
}
