// Command ortshim installs ONNX Runtime and works with models on ortshim's
// memory. Run `ortshim help` for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal lets a command clean up; the second kills it
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "ortshim",
		Short:         "The memory layer for ONNX Runtime",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newExecCommand(),
		newInstallCommand(),
		newRunCommand(),
		newWrapCommand(),
		newCompareCommand(),
		newCompareWorkerCommand(),
		newDevicesCommand(),
	)
	return root
}

// execute runs a command line and returns its exit status. Results go to
// stdout, and progress and errors to stderr.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "ortshim: interrupted")
	default:
		fmt.Fprintln(stderr, "ortshim:", message(err))
	}
	return 1
}

// message returns an error's text without the library's prefix.
func message(err error) string { return strings.TrimPrefix(err.Error(), "ortshim: ") }
