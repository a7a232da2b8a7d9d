package server

import (
	"html/template"
	"net/http"
	"time"

	"github.com/spraycan/spraycan/internal/site"
)

var page = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>spraycan</title>
<style>
body { font: 15px system-ui; margin: 2em; color-scheme: light dark }
th, td { text-align: left; padding: .2em 2em .2em 0; overflow-wrap: anywhere }
</style>
<h1>spraycan</h1>
<p>{{if .HasCA}}<a href="ca.crt">CA certificate</a> · {{end}}<a href="healthz">health</a> · <a href="metrics">metrics</a>
<h2>Bundles</h2>
<table>
<tr><th>bundle<th>kubespray<th>artifacts<th>installed
{{range .Bundles}}<tr><td>{{.ID}}<td>{{.Lock.Kubespray}}<td>{{len .Lock.Artifacts}}<td>{{.Installed.Format "2006-01-02 15:04 MST"}}
{{end}}</table>
<h2>Misses</h2>
{{with .Misses}}<table>
<tr><th>kind<th>asked for<th>times<th>last
{{range .}}<tr><td>{{.Kind}}<td>{{.Describe}}<td>{{.Count}}<td>{{.Last.Format "2006-01-02 15:04 MST"}}
{{end}}</table>
{{else}}<p>None.
{{end}}`))

func (s *Server) servePage(w http.ResponseWriter, now *snapshot) {
	misses, err := now.site.MissesOf(now.bundles, time.Time{})
	if err != nil {
		s.log.Warnf("%v", err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_ = page.Execute(w, struct { // it fails only if the client has left
		HasCA   bool
		Bundles site.Bundles
		Misses  []site.Miss
	}{now.site.CAFile() != "", now.bundles, misses})
}
