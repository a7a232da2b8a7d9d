// Command crictl stands in for the crictl commands that kubespray runs to restart and to remove pods.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/pflag"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "crictl:", err)
		os.Exit(1)
	}
}

func run() error {
	name := pflag.String("name", "", "a pattern for the names of pods")
	all := pflag.BoolP("all", "a", false, "remove all")
	pflag.BoolP("force", "f", false, "implied")
	pflag.BoolP("quiet", "q", false, "implied")
	pflag.StringP("timeout", "t", "", "ignored")
	pflag.Parse()
	if pflag.NArg() == 0 {
		return errors.New("no command")
	}
	pattern, err := regexp.Compile(*name)
	if err != nil {
		return err
	}
	command, ids := pflag.Arg(0), pflag.Args()[1:]
	kind := containers()
	if command == "pods" || command == "stopp" || command == "rmp" {
		kind = pods()
	}
	if *all || command == "pods" || command == "ps" {
		if ids, err = kind.list(pattern); err != nil {
			return err
		}
	}
	switch command {
	case "completion":
		fmt.Println("# no completion")
	case "pods", "ps":
		for _, id := range ids {
			fmt.Println(id)
		}
	case "stopp", "stop":
		return kind.each(ids, "Stop")
	case "rmp", "rm":
		return kind.each(ids, "Stop", "Remove")
	default:
		return fmt.Errorf("the stand-in does not know %q", command)
	}
	return nil
}
