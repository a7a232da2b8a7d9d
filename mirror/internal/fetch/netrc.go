package fetch

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/web"
)

const maxNetrcSize = 1 << 20

type login struct{ user, password string }

// logins are by host name, and the default is under "".
type logins map[string]*login

// netrcEntry is a comment, a macro, a keyword with its value, or a word. Values may be quoted as
// curl has them, which Go's libraries for the format do not read.
var netrcEntry = regexp.MustCompile(`#.*|macdef\s(?s:.*?)(?:\n\n|$)|` +
	`(machine|login|password|account)\s+("(?:[^"\\\n]|\\.)*"|\S+)|\S+`)

func loadNetrc() (logins, error) {
	path := cmp.Or(os.Getenv("NETRC"), filepath.Join(os.Getenv("HOME"), ".netrc"))
	data, err := text.ReadFile(path, maxNetrcSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseNetrc(path, string(data))
}

func parseNetrc(path, data string) (logins, error) {
	found := logins{}
	var current *login
	begin := func(host string) {
		current = new(login)
		if found[host] == nil { // The first entry for a host counts.
			found[host] = current
		}
	}
	for _, at := range netrcEntry.FindAllStringSubmatchIndex(data, -1) {
		keyword, value := netrcFields(data, at)
		switch {
		case keyword == "machine" && value != "":
			begin(strings.ToLower(value))
		case keyword == "default":
			begin("")
		case current == nil && (keyword == "login" || keyword == "password"):
			line := 1 + strings.Count(data[:at[0]], "\n")
			return nil, fault.Usage.Errorf("%s:%d: %s comes before any machine", path, line, keyword)
		case keyword == "login":
			current.user = value
		case keyword == "password":
			current.password = value
		}
	}
	return found, nil
}

// netrcFields returns the keyword of the match of netrcEntry at these indexes, and its value if it has one.
func netrcFields(data string, at []int) (keyword, value string) {
	if at[2] < 0 {
		return data[at[0]:at[1]], ""
	}
	value = data[at[4]:at[5]]
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		value = unquoted
	}
	return data[at[2]:at[3]], value
}

// netrcTransport logs in per request, so a redirect to another host gets only that host's login.
type netrcTransport struct {
	next   http.RoundTripper
	logins logins
}

func (t *netrcTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	login := t.logins[strings.ToLower(request.URL.Hostname())]
	if redirected := request.Response != nil; login == nil && !redirected {
		login = t.logins[""]
	}
	if login != nil && !web.LostTLS(request) && request.Header.Get("Authorization") == "" {
		request = request.Clone(request.Context())
		request.SetBasicAuth(login.user, login.password)
	}
	return t.next.RoundTrip(request)
}
