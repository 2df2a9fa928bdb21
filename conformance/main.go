// Command conformance runs ONNX's own backend test graphs through Session.Run,
// with the pool poisoning fresh and freed blocks.
//
// Every case that stock ORT passes must pass, and every case must leave no live
// byte. Those that ORT itself cannot pass are counted apart, by reason. The last
// line is "N passed, N failed".
//
// The first run for a version of ORT needs python3 and pip, to export the cases.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ortshim/go-ortshim/ortshim"
)

func main() {
	dir := flag.String("dir", filepath.Join("build", "conformance"), "`folder` for the exported cases")
	filter := flag.String("run", "", "run only the cases whose names contain this `text`")
	verbose := flag.Bool("v", false, "list each case that is counted apart, with its error")
	flag.Parse()
	ok, err := conform(*dir, *filter, *verbose)
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
	}
	if !ok {
		os.Exit(1)
	}
}

func conform(dir, filter string, verbose bool) (ok bool, err error) {
	rt, err := ortshim.Install(ortshim.Config{Debug: true})
	if err != nil {
		return false, err
	}
	path, err := exportCases(dir, rt.Version())
	if err != nil {
		return false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()

	counts := map[verdict]int{}
	for cases := json.NewDecoder(file); ; {
		var c testCase
		if err := cases.Decode(&c); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, fmt.Errorf("read %q: %w", path, err)
		}
		if !strings.Contains(c.Name, filter) {
			continue
		}
		v, err := judge(rt, &c)
		counts[v]++
		if v == failed || v != passed && verbose {
			fmt.Printf("%s: %s: %q\n", c.Name, v, err)
		}
	}

	stats := rt.Stats()
	fmt.Printf("ONNX Runtime %s, %s: %d allocations, %d live bytes\n", rt.Version(), onnxPackage, stats.Allocs, stats.InUse)
	for _, reason := range []verdict{tooNew, unloadable, unrunnable, differs, untyped} {
		fmt.Printf("%d counted apart: %s\n", counts[reason], reason)
	}
	fmt.Printf("%d passed, %d failed\n", counts[passed], counts[failed])
	return counts[passed] > 0 && counts[failed] == 0, nil
}
