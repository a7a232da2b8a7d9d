package ansible

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

var (
	hostAndPort = regexp.MustCompile(`^((?:[^:\[\]]|\[[^\]]*\])+):([0-9]+)$`)
	hostRange   = regexp.MustCompile(`^([^\[]*)\[([0-9]*|[a-zA-Z]):([0-9]+|[a-zA-Z])(?::([1-9][0-9]*))?\](.*)$`)
)

// addHosts adds the hosts that an entry such as node[01:20]:2222 stands for.
func (inv *Inventory) addHosts(g *group, entry string, vars Vars, file string, line int) error {
	if len(entry) > maxHostEntry {
		return fmt.Errorf("%s:%d: a host's name is past the limit of %d bytes", file, line, maxHostEntry)
	}
	if entry == "" {
		return fmt.Errorf("%s:%d: a host has no name", file, line)
	}
	pattern, port := splitPort(entry)
	names, err := expandRanges(pattern)
	inv.entries += len(names) * (1 + len(vars))
	if inv.entries > maxEntries {
		err = errTooManyEntries
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", file, line, err)
	}
	absolute, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	initial := map[string]jinja.Value{"inventory_file": absolute, "inventory_dir": filepath.Dir(absolute)}
	if port != 0 {
		initial["ansible_port"] = port
	}
	for _, name := range names {
		isNew := inv.hosts[name] == nil
		h := inv.add(g, name)
		if len(inv.hosts) > maxHosts {
			return fmt.Errorf("%s:%d: %w", file, line, errTooManyHosts)
		}
		if isNew {
			for key, value := range initial {
				h.vars[key] = &Variable{Name: key, Value: value, Source: FromInventory, File: file, Line: line}
			}
		}
		if namesake := inv.groups[name]; namesake != nil {
			maps.Copy(namesake.vars, vars) // Ansible looks for a group of that name first.
		} else {
			maps.Copy(h.vars, vars)
		}
	}
	return nil
}

func splitPort(entry string) (string, int64) {
	if address, err := netip.ParseAddrPort(entry); err == nil {
		return address.Addr().String(), int64(address.Port())
	}
	if match := hostAndPort.FindStringSubmatch(entry); match != nil {
		if port, err := strconv.ParseInt(match[2], 10, 64); err == nil {
			return match[1], port
		}
	}
	return entry, 0
}

func expandRanges(pattern string) ([]string, error) {
	if !strings.Contains(pattern, "[") {
		return []string{pattern}, nil
	}
	match := hostRange.FindStringSubmatch(pattern)
	if match == nil {
		return nil, errors.New("a host range must read [begin:end] or [begin:end:step]")
	}
	items, err := rangeItems(match[2], match[3], match[4])
	if err != nil {
		return nil, err
	}
	tails, err := expandRanges(match[5])
	if err != nil {
		return nil, err
	}
	if len(items)*len(tails) > maxHosts {
		return nil, errTooManyHosts
	}
	var names []string
	for _, item := range items {
		for _, tail := range tails {
			names = append(names, match[1]+item+tail)
		}
	}
	return names, nil
}

func rangeItems(begin, end, stride string) ([]string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	step, _ := strconv.Atoi(stride)
	step = min(max(step, 1), maxHosts)
	var items []string
	firstLetter := strings.Index(letters, begin)
	lastLetter := strings.Index(letters, end)
	if begin != "" && firstLetter >= 0 && lastLetter >= firstLetter {
		for i := firstLetter; i <= lastLetter; i += step {
			items = append(items, letters[i:i+1])
		}
		return items, nil
	}
	first, firstErr := strconv.ParseInt("0"+begin, 10, 48)
	last, lastErr := strconv.ParseInt(end, 10, 48)
	width := 0
	if len(begin) > 1 && begin[0] == '0' {
		width = len(begin)
	}
	switch {
	case firstErr != nil || lastErr != nil:
		return nil, errors.New("a host range must run between two numbers, or upwards between two letters")
	case width != 0 && width != len(end):
		return nil, errors.New("a host range with leading zeros must have bounds of equal length")
	case (last-first)/int64(step) >= maxHosts:
		return nil, errTooManyHosts
	}
	for i := first; i <= last; i += int64(step) {
		items = append(items, fmt.Sprintf("%0*d", width, i))
	}
	return items, nil
}
