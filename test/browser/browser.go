// Package browser shows a page in headless Chromium, which can reach nothing but that page's server.
package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// Hostile returns text that would leave an element, an attribute or a style sheet, run a script, and make a request.
func Hostile(label string) string {
	return label + `"'></title></style></pre></svg><script>document.title='run'</script><img src=/leak onerror=alert(1)>{{.}}&amp;`
}

// Page is the document as Chromium has built and laid it out.
type Page struct {
	Title string
	// Text is what a reader sees, and Sections the part of it in each element that has an id.
	Text     string
	Sections map[string]string
	// Bars are the drawn widths of the first chart's bars, in pixels.
	Bars []float64
	// Elements and Attributes are the distinct names in the document.
	Elements, Attributes, Links []string
	// Overflows has the widths of a window at which the page would scroll sideways.
	Overflows []int
}

// frame looks at the page from outside, as the page's own policy allows no script.
const frame = `<!doctype html><pre></pre><script>
function look(frame) {
  const d = frame.contentDocument, all = [...d.querySelectorAll("*")], distinct = names => [...new Set(names)]
  const overflows = [360, 700, 1200].filter(width => {
    frame.width = width
    return d.documentElement.scrollWidth > d.documentElement.clientWidth
  })
  document.querySelector("pre").textContent = "PAGE=" + encodeURIComponent(JSON.stringify({
    overflows, title: d.title, text: d.body.innerText,
    sections: Object.fromEntries(all.filter(e => e.id).map(e => [e.id, e.innerText])),
    bars: [...d.querySelector(".chart")?.querySelectorAll(".whole") ?? []].map(e => e.getBoundingClientRect().width),
    elements: distinct(all.map(e => e.localName)), attributes: distinct(all.flatMap(e => e.getAttributeNames())),
    links: [...d.links].map(a => a.getAttribute("href")),
  }))
}
</script><iframe src="/" onload="look(this)"></iframe>`

var result = regexp.MustCompile(`PAGE=(%7B[^<]*)`)

// Render shows what handler serves at "/". The page must be plain markup that asks for nothing more and fits a phone.
func Render(t testing.TB, handler http.Handler) (page Page) {
	t.Helper()
	chromium := need.Tool(t, "chromium")
	var mu sync.Mutex
	var further []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			handler.ServeHTTP(w, r)
		case "/frame", "/favicon.ico":
			fmt.Fprint(w, frame)
		default:
			mu.Lock()
			defer mu.Unlock()
			further = append(further, r.URL.Path)
		}
	}))
	defer server.Close()
	// Chromium's helpers may still write here as it exits, which would fail a t.TempDir.
	home, err := os.MkdirTemp("", "chromium")
	require.NoError(t, err)
	defer os.RemoveAll(home)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-extensions", "--user-data-dir=" + home,
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var log strings.Builder
	command := exec.CommandContext(t.Context(), chromium, append(args, server.URL+"/frame")...)
	command.Env, command.Stderr = append(os.Environ(), "HOME="+home), &log
	out, err := command.Output()
	require.NoError(t, err, log.String())
	match := result.FindSubmatch(out)
	require.NotNil(t, match, "%s\n%s", out, log.String())
	decoded, err := url.PathUnescape(string(match[1]))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(decoded), &page))

	server.Close()
	assert.Empty(t, further, "requests")
	assert.Empty(t, page.Overflows, "widths that overflow")
	assert.Subset(t, strings.Fields(`html head meta title style body header nav main section footer h1 h2 h3 p a strong small span
		code pre br div dl dt dd table thead tbody tfoot tr th td details summary svg rect`), page.Elements)
	assert.Subset(t, strings.Fields(`lang charset http-equiv name content id class style href scope open width height
		aria-label aria-hidden`), page.Attributes)
	assert.NotContains(t, page.Text, "\u202e", "a right-to-left override")
	return page
}
