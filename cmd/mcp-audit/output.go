package main

import (
	"io"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/mcpaudit/mcp-audit/internal/textfile"
)

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the result to `FILE`, not to stdout", TakesFile: true}
}

// writeOutput runs write on stdout, or on the file that --output names. If write
// fails, that file keeps its old content: return a finding afterwards.
func writeOutput(cmd *cli.Command, write func(io.Writer) error) error {
	if name := cmd.String("output"); name != "" && name != "-" {
		return textfile.Replace(name, write)
	}
	return textfile.Buffered(os.Stdout, write)
}

// printOutput is writeOutput for a text that is at hand.
func printOutput(cmd *cli.Command, text string) error {
	return writeOutput(cmd, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
