package main

import (
	"bytes"
	"crypto/rand"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
)

type execOptions struct {
	limit, sharedLimit, shim string
	summary, asJSON          bool
}

func newExecCommand() *cobra.Command {
	var o execOptions
	cmd := &cobra.Command{
		Use:   "exec [flags] -- PROGRAM [ARG...]",
		Short: "Run an unmodified ONNX Runtime program on ortshim",
		Long: `Run a program, with every ONNX Runtime session of it and of its descendants on
ortshim's pool. That covers Python, and programs that are linked to ONNX Runtime
or open it by path. The command becomes the program, so signals and the exit
status are the program's own. It needs Linux.`,
		Example: "  ortshim exec --limit 2GiB --summary -- python server.py",
		RunE:    func(_ *cobra.Command, args []string) error { return o.exec(args) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program is its own
	flags.StringVar(&o.limit, "limit", "", "the most host memory that each process's pool may hold: a `size` such as 2GiB, or none")
	flags.StringVar(&o.sharedLimit, "shared-limit", "", "the most that the pools of the program and all its descendants may hold together: a `size`")
	flags.StringVar(&o.shim, "shim", "", "the `path` of libortshim.so (default: installed with the command, or built in its clone)")
	flags.BoolVar(&o.summary, "summary", false, "print a memory summary to standard error at exit")
	flags.BoolVar(&o.asJSON, "json", false, "print the summary as JSON")
	return cmd
}

// exec returns only if it fails. cabi/report.c reads the variables that it sets.
func (o execOptions) exec(args []string) error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("exec needs Linux")
	case len(args) == 0:
		return errors.New("name a program: ortshim exec -- PROGRAM [ARG...]")
	}
	env, err := o.environment()
	if err != nil {
		return err
	}
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	if err := checkReachable(program); err != nil {
		return fmt.Errorf("cannot reach %q: %w", program, err)
	}
	shim, err := findShim(o.shim)
	if err != nil {
		return err
	}
	// Others' libraries go first: a sanitiser insists on it.
	if preloaded := os.Getenv("LD_PRELOAD"); !slices.ContainsFunc(strings.Split(strings.ReplaceAll(preloaded, " ", ":"), ":"), isShim) {
		if folder, name := filepath.Split(shim); strings.Contains(folder, " ") { // which only the search path may have
			shim, env["LD_LIBRARY_PATH"] = name, strings.TrimLeft(os.Getenv("LD_LIBRARY_PATH")+":"+folder, ":")
		}
		env["LD_PRELOAD"] = strings.TrimLeft(preloaded+":"+shim, ":")
	}

	marker := newMarker() // without one, only the program itself is heard
	defer os.Remove(marker)
	env["ORTSHIM_EXEC"] = fmt.Sprintf("%d:%s", os.Getpid(), marker)

	capi.DefaultTelemetryOff()
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return fmt.Errorf("run %q: %w", program, become(program, args))
}

func (o execOptions) environment() (map[string]string, error) {
	env := map[string]string{}
	var config engine.Config
	if o.limit != "" {
		var err error
		if config.Limit, err = bytesize.ParseLimit(o.limit); err != nil {
			return nil, fmt.Errorf("--limit: %w", err)
		}
		env["ORTSHIM_LIMIT"] = o.limit
	}
	if o.sharedLimit != "" {
		if _, err := bytesize.ParseLimit(o.sharedLimit); err != nil {
			return nil, fmt.Errorf("--shared-limit: %w", err)
		}
		env[engine.SharedLimitVariable] = o.sharedLimit
	}
	if o.sharedLimit != "" || os.Getenv(engine.SharedLimitVariable) != "" && os.Getenv(engine.TreeVariable) == "" {
		env[engine.TreeVariable] = rand.Text()
	}
	// The library could only warn of a bad setting, and let the program run unserved.
	if _, err := config.Resolved(); err != nil {
		return nil, err
	}
	if o.asJSON {
		env["ORTSHIM_SUMMARY"] = "json"
	} else if o.summary {
		env["ORTSHIM_SUMMARY"] = "text"
	}
	return env, nil
}

// checkReachable refuses a program that preloading cannot work on.
func checkReachable(program string) error {
	if _, err := buildinfo.ReadFile(program); err == nil {
		return errors.New("it is a Go program, which should import github.com/ortshim/go-ortshim/ortshim instead")
	}
	if info, err := os.Stat(program); err == nil && !ownsProcess(info) {
		return errors.New("it runs as another user, so the loader would ignore ortshim; put `ortshim exec --` after it instead")
	}
	file, err := elf.Open(program)
	if err != nil {
		return nil // it is a script
	}
	defer file.Close()
	i := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if i < 0 {
		return errors.New("it is linked statically; build it against the shared C library and libonnxruntime.so")
	}
	if loader, _ := io.ReadAll(file.Progs[i].Open()); bytes.Contains(loader, []byte("musl")) {
		return errors.New("it is built for musl, and ortshim needs glibc")
	}
	return nil
}

// findShim returns the absolute path of libortshim.so.
func findShim(named string) (string, error) {
	const name = "libortshim.so"
	places := []string{named}
	if named == "" {
		self, _ := os.Executable()
		_, source, _, _ := runtime.Caller(0)
		bin := filepath.Dir(self)
		places = []string{filepath.Join(bin, name), filepath.Join(bin, "..", "lib", name), filepath.Join(bin, "..", name)}
		for _, packages := range []string{"lib*/python3*/*-packages", "."} { // where pip puts it; the second is for --target
			found, _ := fs.Glob(os.DirFS(filepath.Dir(bin)), path.Join(packages, "ortshim", name))
			for _, place := range found {
				places = append(places, filepath.Join(bin, "..", place))
			}
		}
		if filepath.IsAbs(source) {
			places = append(places, filepath.Join(source, "..", "..", "..", "build", name))
		}
	}
	for _, place := range places {
		if !isShim(place) { // the loader would at most warn, and go on
			continue
		}
		place, err := filepath.Abs(place)
		if err == nil && (strings.ContainsAny(place, ":;") || strings.Contains(filepath.Base(place), " ")) {
			err = fmt.Errorf("the loader cannot preload %q, which has a space or a colon; give --shim a link to it", place)
		}
		return place, err
	}
	return "", fmt.Errorf("found no %s at %q; run `make lib` or `make install` in the clone, or name it with --shim", name, places)
}

func isShim(name string) bool {
	file, err := elf.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "ortshim_open" && s.Section != elf.SHN_UNDEF })
}
