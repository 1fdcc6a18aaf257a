package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

// addUntilStdinCloses lets a program tie a server to its own life. The system closes a pipe
// however its writer ends, so this holds where that program is killed and can send no signal.
func addUntilStdinCloses(cmd *cobra.Command) {
	tied := cmd.Flags().Bool("until-stdin-closes", false, "stop as on SIGTERM once stdin ends, so as not to outlive the program that holds it")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *tied {
			ctx, cancel := context.WithCancel(cmd.Context())
			cmd.SetContext(ctx)
			go func() {
				defer cancel()
				_, _ = io.Copy(io.Discard, cmd.InOrStdin()) // A failure is an end too.
			}()
		}
		return run(cmd, args)
	}
}
