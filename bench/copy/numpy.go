package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

//go:embed numpy_peer.py
var script string

// A numpy is a Python process that times copies on request, and is otherwise
// idle.
type numpy struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	replies *json.Decoder
	version string
}

func startNumPy() (*numpy, error) {
	python := cmp.Or(os.Getenv("PYTHON"), "python3")
	cmd := exec.Command(python, "-c", script)
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1") // its idle threads spin
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err := cmp.Or(inErr, outErr, cmd.Start())
	if err == nil {
		p := &numpy{cmd: cmd, stdin: stdin, replies: json.NewDecoder(stdout)}
		if p.replies.Decode(&p.version) == nil {
			return p, nil
		}
		err = cmp.Or(p.close(), io.ErrUnexpectedEOF)
	}
	return nil, fmt.Errorf("start NumPy in %s: %w; set PYTHON to an interpreter that has it", python, err)
}

func (p *numpy) ask(request any) (reply int64, err error) {
	if err = json.NewEncoder(p.stdin).Encode(request); err == nil {
		err = p.replies.Decode(&reply)
	}
	if err != nil {
		return 0, fmt.Errorf("ask NumPy: %w", err)
	}
	return reply, nil
}

// prepare sets a case up, and checks that NumPy's result has the given CRC.
func (p *numpy) prepare(c benchCase, checksum uint32) error {
	theirs, err := p.ask(c)
	if err == nil && theirs != int64(checksum) {
		return errors.New("ortshim and NumPy wrote different bytes")
	}
	return err
}

func (p *numpy) time(n int) (time.Duration, error) {
	ns, err := p.ask(n)
	return time.Duration(ns), err
}

func (p *numpy) close() error { return errors.Join(p.stdin.Close(), p.cmd.Wait()) }
