// Command host is cmd/unspool under the path that the first release had.
package main

import "github.com/unspool/unspool/internal/app/cli"

func main() { cli.Main() }
