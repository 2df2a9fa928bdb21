package heap_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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
			require.Contains(t, reached, module+"internal/sys/vm.Move")

			_, faults = program.audit(arch, "main.unfit", "runtime.LockOSThread")
			for _, want := range []string{"newobject|mallocgc", "panicBounds", "gcWriteBarrier", "uses the goroutine", "calls indirectly"} {
				require.Regexp(t, want, strings.Join(faults, "\n"), "the audit must be able to fail")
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
type program map[string][]instruction

type instruction struct {
	place string // the file's base name, a colon and the line
	text  string
}

// source returns the line of this package that an instruction came from, or "".
func (i instruction) source() string {
	file, number, _ := strings.Cut(i.place, ":")
	text, _ := os.ReadFile(file)
	lines := strings.Split(string(text), "\n")
	if n, _ := strconv.Atoi(number); n >= 1 && n <= len(lines) {
		return lines[n-1]
	}
	return ""
}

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
			p[function] = append(p[function], instruction{fields[0], strings.Join(fields[3:], " ")})
		}
	}
	return p
}

var (
	branch   = regexp.MustCompile(`^(?:CALL|JMP) (.+)\(SB\)$`)
	indirect = regexp.MustCompile(`^(?:CALL|JMP) \S*\b(?:R\d+|[A-D]X|[SD]I)\b`)

	deviceCall = regexp.MustCompile(`h\.config\.(?:Pager|Fencer)\.(\w+)\(`)
)

// vetted reports whether an indirect branch is one whose targets are known: a
// switch's jump table, or a call of the device. A pager's method must be among the
// roots, and a heap that has a Fencer defers every request that would call it.
func (i instruction) vetted() bool {
	source := i.source()
	if strings.HasPrefix(i.text, "JMP") {
		return strings.HasPrefix(strings.TrimSpace(source), "switch ")
	}
	call := deviceCall.FindStringSubmatch(source)
	return call != nil && (call[1] == "Fence" || slices.Contains(roots, module+"provider/host.(*Provider)."+call[1]))
}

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
		for _, i := range p[function] {
			switch target, g := branch.FindStringSubmatch(i.text), goroutine[arch]; {
			case target != nil:
				visit(target[1])
			case indirect.MatchString(i.text) && !i.vetted():
				faults = append(faults, function+" calls indirectly at "+i.place)
			case g.use.MatchString(i.text) && !g.stackCheck.MatchString(i.text):
				faults = append(faults, function+" uses the goroutine: "+i.text)
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return reached, faults
}
