// Command bundle does for Understudy's OLM bundle what operator-sdk cannot.
package main

import "github.com/alecthomas/kong"

const (
	packageName = "understudy"
	channelName = "stable"
)

func main() {
	var cli struct {
		Finish  finish  `cmd:"" help:"Complete a generated bundle's ClusterServiceVersion, in place. It can be run again for another version."`
		Channel channel `cmd:"" help:"Print a file-based catalog's channel, with the upgrade edges that some bundles declare."`
	}
	command := kong.Parse(&cli)
	command.FatalIfErrorf(command.Run())
}
