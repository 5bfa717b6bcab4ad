// The kubernetes suite's view on Δ-controller's pipeline package, with no cluster.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"
)

const longestLine = 16 << 20

// run applies the changes until they or the time run out, and says how many it applied.
func run(watchers operator, path string, batch int, limit time.Duration) (int, error) {
	start := time.Now()
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, longestLine)

	live, deltas, applied := cluster{}, newDeltaWriter(os.Stdout), 0
	for (limit == 0 || time.Since(start) < limit) && lines.Scan() {
		event, err := live.event(lines.Bytes())
		if err == nil {
			err = watchers.push(event, deltas.note)
		}
		if applied++; err == nil && applied%batch == 0 {
			err = deltas.endStep()
		}
		if err != nil {
			return applied, fmt.Errorf("%s:%d: %w", path, applied, err)
		}
	}
	return applied, errors.Join(lines.Err(), deltas.endStep())
}

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: dcontroller-peer kubernetes endpoints CHANGES [FLAG...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	name := flag.String("operator", "staged", "how the view is written: staged or single")
	batch := flag.Int("batch", 10_000, "changes a step")
	limit := flag.Duration("time-limit", 0, "stop early after this long, such as 300s")
	flag.Int("workers", 1, "ignored: a pipeline takes one event at a time")
	if len(os.Args) < 4 || os.Args[1] != "kubernetes" || os.Args[2] != "endpoints" {
		flag.Usage()
	}
	if flag.CommandLine.Parse(os.Args[4:]) != nil || flag.NArg() > 0 || *batch < 1 {
		flag.Usage()
	}

	watchers, err := loadOperator(*name)
	exitOn(err)
	applied, err := run(watchers, os.Args[3], *batch, *limit)
	exitOn(err)
	fmt.Fprintf(os.Stderr, "{\"changes\":%d}\n", applied)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "dcontroller-peer:", err)
		os.Exit(1)
	}
}
