// Command unspool reads robot logs into Apache Arrow. docs/command-line.md is its manual.
package main

import "github.com/unspool/unspool/internal/app/cli"

func main() { cli.Main() }
