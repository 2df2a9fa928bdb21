package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/sys/ortlib"
	"github.com/ortshim/go-ortshim/internal/tool/install"
)

func newInstallCommand() *cobra.Command {
	var (
		version, archive string
		installer        install.Installer
	)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install ONNX Runtime into your cache",
		Long: `Install Microsoft's build of ONNX Runtime into your cache, make it the one
that ortshim loads, and print the library's path.

The library comes from the onnxruntime wheel, which pip downloads with your own
pip configuration and checks against a pinned hash. A version that is already
installed needs neither pip nor a network.

With --cuda it comes from the onnxruntime-gpu wheel. That build also needs
NVIDIA's driver, and the CUDA and cuDNN 9 libraries on the library path: CUDA 12
for version 1.23.2, and CUDA 13 for later ones.`,
		Example: `  ortshim install
  ortshim install --cuda
  ortshim install --from onnxruntime-linux-x64-1.31.1.tgz
  ORTSHIM_LIBRARY=$(ortshim install --version 1.23.2 --keep-default) go test ./...`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("install takes no arguments; give %q to --version or --from", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			installer.Progress = cmd.ErrOrStderr()
			if installer.Cache, err = ortlib.UserCache(); err != nil {
				return err
			}
			var library string
			if cmd.Flags().Changed("from") {
				library, err = installer.Archive(cmd.Context(), archive)
			} else {
				library, err = installer.Version(cmd.Context(), version)
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), library)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&version, "version", install.DefaultVersion, "`version` to download: "+strings.Join(install.Versions(), ", "))
	flags.StringVar(&archive, "from", "", "install this `archive` (.tgz, .zip or .whl) instead of downloading")
	flags.BoolVar(&installer.CUDA, "cuda", false, "download the build for NVIDIA GPUs")
	flags.BoolVar(&installer.KeepDefault, "keep-default", false, "do not change which build ortshim loads")
	cmd.MarkFlagsMutuallyExclusive("version", "from")
	cmd.MarkFlagsMutuallyExclusive("cuda", "from")
	return cmd
}
