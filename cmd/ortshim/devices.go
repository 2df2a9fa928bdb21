package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/pool"
)

type deviceReport struct {
	Device memoryinfo.Info `json:"device"`
	Usable bool            `json:"usable"`
	// Detail describes a usable device, or says why it is not.
	Detail string    `json:"detail"`
	Door   pool.Door `json:"door,omitempty"`
}

func newDevicesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the devices that can be used, and why the others cannot",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reports := []deviceReport{describeHost()}
			for _, status := range ortshim.Devices() {
				report := deviceReport{Device: status.Device, Usable: status.Err == nil, Detail: status.Description}
				if status.Err != nil {
					report.Detail = status.Err.Error()
				}
				reports = append(reports, report)
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(reports)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, r := range reports {
				fmt.Fprintf(table, "%s\t%s\t%s\n", r.Device, map[bool]string{true: "usable", false: "unusable"}[r.Usable], r.Detail)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func describeHost() deviceReport {
	rt, err := ortshim.Install(ortshim.Config{})
	if err != nil {
		return deviceReport{Detail: message(err)}
	}
	limit := "no limit"
	if bytes := rt.Stats().Limit; bytes != 0 {
		limit = "a limit of " + bytesize.Format(bytes)
	}
	return deviceReport{
		Usable: true, Door: rt.Door(),
		Detail: fmt.Sprintf("%s door, %s, ONNX Runtime %s from %q", rt.Door(), limit, rt.Version(), rt.Library()),
	}
}
