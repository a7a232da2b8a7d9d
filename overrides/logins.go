package overrides

import (
	"bytes"
	"io/fs"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

const downloadTasks = "roles/download/tasks/download_file.yml"

// login is an expression for "USER:PASSWORD". Ansible never renders what a lookup returns.
func (e Endpoint) login() string { return "lookup('file', " + jinja.Repr(e.LoginFile) + ")" }

func (e Endpoint) password() string { return "{{ " + e.login() + ".split(':', 1)[1] }}" }

// refuseLogin notes a failure for a program that cannot log in at an endpoint.
func (h *host) refuseLogin(e Endpoint, why string) {
	h.fail(fault.Usage.Errorf("%s asks for a login, and %s", e, why))
}

// fileLacks reports whether the tree has a file, and that lacks a word.
func (g *generator) fileLacks(file, word string) bool {
	content, err := fs.ReadFile(g.Tree, file)
	return err == nil && !bytes.Contains(content, []byte(word))
}

// logins keeps the passwords out of Ansible's output.
func (h *host) logins() {
	first := slices.IndexFunc(h.All(), Endpoint.hasLogin)
	if first < 0 {
		return
	}
	if h.tree.IsOld() {
		h.refuseLogin(h.All()[first], "this kubespray is too old to keep a password out of its logs; "+
			"use a newer release, or an endpoint with no login")
	}
	h.section = loginsSection
	if on, _ := h.Holds("unsafe_show_logs | default(false) | bool"); on { // It is switched off in any case.
		h.warnf("unsafe_show_logs is switched off, as it would print a password")
	}
	h.set("unsafe_show_logs", false)
	files := h.ForFiles()
	if !files.hasLogin() {
		return
	}
	if h.fileLacks(downloadTasks, "download.force_basic_auth") {
		h.refuseLogin(files, "this kubespray's "+downloadTasks+" cannot send a login; "+
			"use a newer release, or name another endpoint with --files")
	}
	if on, _ := h.Holds("nvidia_accelerator_enabled | default(false) | bool"); on { // The plan has evaluated it.
		h.refuseLogin(files, "the pod that installs NVIDIA's driver cannot send a login; "+
			"use --files to name an endpoint that asks for none")
	}
	// Ansible prints each entry of downloads as it loops over them, and never the defaults.
	defaults := jinja.NewDict()
	if v := h.Definition("download_defaults"); v != nil {
		defaults = h.dict(h.copyOf(v))
	}
	defaults.Set("username", text(files.User))
	defaults.Set("password", files.password())
	defaults.Set("force_basic_auth", true)
	h.set("download_defaults", defaults)
}

// applyLogin gives a moved entry of downloads the endpoint's login, and keeps that from an external one.
func (g *generator) applyLogin(entry *jinja.Dict, external bool) (edited bool) {
	if !g.ForFiles().hasLogin() {
		return false
	}
	none := jinja.NewDict("username", "", "password", "", "force_basic_auth", false)
	settled := jinja.NewDict()
	if external {
		settled = none
	}
	for key, value := range entry.All() {
		if _, isLogin := none.Get(key); external || !isLogin {
			settled.Set(key, value)
		}
	}
	edited = settled.Len() != entry.Len()
	*entry = *settled
	return edited
}

// withLogin has containerd send the login unasked.
// containerd_registry_auth would reach neither nerdctl nor containerd 2.
func (h *host) withLogin(mirror *jinja.Dict, e Endpoint) *jinja.Dict {
	if !e.hasLogin() {
		return mirror
	}
	if h.fileLacks(hostsTemplate, "mirror.header") {
		h.refuseLogin(e, "this kubespray cannot pass a login to containerd, as its hosts.toml.j2 has no header; "+
			"use v2.29 or later, or an endpoint with no login")
	}
	h.sendsHeader = true
	mirror.Set("header", jinja.NewDict("Authorization", "Basic {{ "+e.login()+" | b64encode }}"))
	return mirror
}

var crioAuthMode = regexp.MustCompile(`(?m)^(    dest: /etc/crio/config\.json\n    mode:) .*\n(?:  no_log: .*\n)?`)

func (h *host) crioLogins() {
	var logins []jinja.Value
	for _, e := range h.ForImages() {
		if e.hasLogin() {
			login := jinja.NewDict("registry", e.host(), "username", text(e.User), "password", e.password())
			logins = append(logins, login)
		}
	}
	if len(logins) == 0 {
		return
	}
	h.set("crio_registry_auth", append(h.userList("crio_registry_auth"), logins...))
	files, _ := fs.Glob(h.Tree, "roles/container-engine/cri-o/tasks/main.y*ml") // The pattern is valid.
	for _, file := range files {
		hide := func(content string) string {
			return crioAuthMode.ReplaceAllString(content, "$1 \"0600\"\n  no_log: true\n")
		}
		content, _ := fs.ReadFile(h.Tree, file) // The patch reports one that cannot be read.
		hiddenAlready := crioAuthMode.Match(content) && hide(string(content)) == string(content)
		if !hiddenAlready {
			h.patch(file, "to keep CRI-O's login from other users of a node", hide)
		}
	}
}
