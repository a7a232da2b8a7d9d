package ansible

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	patternTerm = regexp.MustCompile(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscript   = regexp.MustCompile(`^(.+)\[(?:(-?[0-9]+)|([0-9]+):([0-9]*))\]$`)
)

// Match returns the hosts that a pattern selects, such as "k8s_cluster:etcd",
// "node*,!node3", "~^cp" or "etcd[0]".
func (inv *Inventory) Match(pattern string) ([]string, error) {
	terms := patternTerm.FindAllString(pattern, -1)
	if strings.Contains(pattern, ",") || inv.hosts[pattern] != nil {
		terms = strings.FieldsFunc(pattern, func(r rune) bool { return r == ',' || r == ' ' })
	}
	var selected []string
	var rejects []func(string) bool
	for _, term := range terms {
		names, err := inv.matchTerm(strings.TrimLeft(term, "&!"))
		if err != nil {
			return nil, fmt.Errorf("the host pattern %s: %w", term, err)
		}
		if term[0] != '&' && term[0] != '!' {
			selected = append(selected, names...)
			continue
		}
		excludes := term[0] == '!'
		rejects = append(rejects, func(name string) bool { return slices.Contains(names, name) == excludes })
	}
	if len(rejects) == len(terms) {
		selected = inv.Members("all")
	}
	for _, reject := range rejects {
		selected = slices.DeleteFunc(selected, reject)
	}
	return unique(selected), nil
}

func (inv *Inventory) matchTerm(term string) ([]string, error) {
	match := subscript.FindStringSubmatch(term)
	if match == nil || term[0] == '~' {
		return inv.matchName(term)
	}
	names, err := inv.matchName(match[1])
	first, _ := strconv.Atoi(match[2] + match[3])
	if first < 0 {
		first += len(names)
	}
	last := first
	if match[3] != "" {
		last = len(names)
		if match[4] != "" {
			last, _ = strconv.Atoi(match[4])
		}
	}
	last = min(last, len(names)-1)
	if first < 0 || first > last {
		return nil, err
	}
	return names[first : last+1], err
}

func (inv *Inventory) matchName(term string) ([]string, error) {
	matches := func(name string) bool {
		ok, _ := path.Match(term, name) // A malformed glob matches nothing.
		return ok
	}
	if source, isRegexp := strings.CutPrefix(term, "~"); isRegexp {
		expression, err := regexp.Compile("^(?:" + source + ")")
		if err != nil {
			return nil, err
		}
		matches = expression.MatchString
	}
	var names []string
	for _, g := range inv.groupOrder {
		if matches(g.name) {
			names = append(names, inv.Members(g.name)...)
		}
	}
	if len(names) == 0 || strings.ContainsAny(term, "~.?*[") {
		for _, host := range inv.Members("all") {
			if matches(host) {
				names = append(names, host)
			}
		}
	}
	return unique(names), nil
}

// unique drops repeats and keeps the order.
func unique(items []string) []string {
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
