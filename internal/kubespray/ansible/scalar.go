package ansible

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// The numbers of YAML 1.1: a float needs a dot, and its exponent a sign.
var (
	intPattern   = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
)

// timestampPattern matches what YAML 1.1 takes for a date, with any time after it.
var timestampPattern = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)$|^(\d{4}-\d\d?-\d\d?)(?:[Tt]|[ \t]+)(\d\d?:\d\d:\d\d)` +
	`(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?$`)

// plainProblem says why Ansible refuses an unquoted scalar, or returns "".
func plainProblem(text string) string {
	switch {
	case text == "=" || text == "<<":
		return "Ansible cannot read " + text + " as a value"
	case len(text) < len("0x_") || !strings.ContainsRune("+-0123456789", rune(text[0])):
		return ""
	case slices.Contains([]string{"0x", "0b"}, strings.Trim(text, "+-_")) && intPattern.MatchString(text):
		return "Ansible takes the value for a number, and it has no digits"
	}
	match := timestampPattern.FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	moment, err := time.Parse("2006-1-2 15:04:05", match[1]+match[2]+" "+cmp.Or(match[3], "00:00:00"))
	if err != nil || moment.Year() == 0 {
		return "Ansible takes the value for a date, and there is no such date"
	}
	return ""
}

// plainScalar types an unquoted scalar by YAML 1.1, as Ansible does.
func plainScalar(text string) jinja.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(text[0])):
		return text
	case intPattern.MatchString(text):
		return parseInt(text)
	case floatPattern.MatchString(text):
		return parseFloat(text)
	}
	return text
}

// parseInt leaves a number beyond 64 bits as its text, which prints the same.
func parseInt(text string) jinja.Value {
	if strings.Contains(text, ":") {
		return int64(parseFloat(text))
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 0, 64)
	if err != nil {
		return text
	}
	return number
}

// parseFloat also reads base 60, where 1:30 is 90.
func parseFloat(text string) float64 {
	total := 0.0
	for part := range strings.SplitSeq(strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"), ":") {
		number, _ := strconv.ParseFloat(part, 64) // Out of range is infinity, as in Python.
		total = total*60 + number
	}
	if strings.HasPrefix(text, "-") {
		return -total
	}
	return total
}
