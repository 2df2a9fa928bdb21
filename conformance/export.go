package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

//go:embed export.py
var exporter string

// onnxPackage supplies the cases.
const onnxPackage = "onnx==1.24.0"

// exportCases returns the file of cases for a version of ORT. The first time, it
// writes it in dir, through a virtual environment there.
func exportCases(dir, version string) (string, error) {
	recipe := sha256.Sum256([]byte(onnxPackage + exporter))
	path := filepath.Join(dir, fmt.Sprintf("cases-%s-%x.jsonl", version, recipe[:4]))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintf(os.Stderr, "Exporting the cases of %s, with the answers of Python's onnxruntime %s...\n", onnxPackage, version)
	venv := filepath.Join(dir, "venv")
	python := filepath.Join(venv, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(venv, "Scripts", "python.exe")
	}
	for _, args := range [][]string{
		{"python3", "-m", "venv", venv},
		{python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", onnxPackage, "onnxruntime==" + version},
		{python, "-W", "ignore", "-c", exporter, path + ".part"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("export the cases: %q: %w", args[:3], err)
		}
	}
	return path, os.Rename(path+".part", path)
}
