package ansiblecfg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/secret/vault"
)

// Ansible reads one file only. To have two, it gets the user's, whose relative paths then work as they
// always did, and kubespray's settings as variables.

// treatment says whose value of a setting counts. Without one, the user's does.
type treatment int

const (
	// runsWins is for what kubespray's tasks, spraycan's reading of an inventory, or its fact cache depend on.
	runsWins treatment = iota + 1
	// joined is for a search path, in which the user's directories come last.
	joined
)

// setting has no section, as Ansible takes several of these keys in more than one.
type setting struct {
	variable  string
	treatment treatment
	// fallback is Ansible's default, for a runsWins that kubespray leaves alone.
	fallback string
}

// settings has each key that a release of kubespray has set, those that a run sets itself, and
// those whose defaults kubespray relies on.
var settings = map[string]setting{
	"callback_whitelist":    {variable: "ANSIBLE_CALLBACK_WHITELIST"},
	"callbacks_enabled":     {variable: "ANSIBLE_CALLBACKS_ENABLED"},
	"control_path":          {variable: "ANSIBLE_SSH_CONTROL_PATH"},
	"deprecation_warnings":  {variable: "ANSIBLE_DEPRECATION_WARNINGS"},
	"display_skipped_hosts": {variable: "ANSIBLE_DISPLAY_SKIPPED_HOSTS"},
	"forks":                 {variable: "ANSIBLE_FORKS"},
	"host_key_checking":     {variable: "ANSIBLE_HOST_KEY_CHECKING"},
	"pipelining":            {variable: "ANSIBLE_PIPELINING"},
	"retries":               {variable: "ANSIBLE_SSH_RETRIES"},
	"ssh_args":              {variable: "ANSIBLE_SSH_ARGS"},
	"stdout_callback":       {variable: "ANSIBLE_STDOUT_CALLBACK"},
	"timeout":               {variable: "ANSIBLE_TIMEOUT"},

	"fact_caching":                {"ANSIBLE_CACHE_PLUGIN", runsWins, ""},
	"fact_caching_connection":     {"ANSIBLE_CACHE_PLUGIN_CONNECTION", runsWins, ""},
	"fact_caching_timeout":        {"ANSIBLE_CACHE_PLUGIN_TIMEOUT", runsWins, ""},
	"fact_caching_prefix":         {"ANSIBLE_CACHE_PLUGIN_PREFIX", runsWins, ""},
	"force_valid_group_names":     {"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", runsWins, "never"},
	"ignore_patterns":             {"ANSIBLE_INVENTORY_IGNORE_REGEX", runsWins, "^$"},
	"inventory_ignore_extensions": {"ANSIBLE_INVENTORY_IGNORE", runsWins, "~,.orig,.bak,.ini,.cfg,.retry,.pyc,.pyo"},
	// These give a run the groups that kubespray derives.
	"enable_plugins": {"ANSIBLE_INVENTORY_ENABLED", runsWins, "host_list,script,auto,yaml,ini,toml"},

	// These change which tasks run, in what order, as whom, or with what result.
	"any_errors_fatal":          {"ANSIBLE_ANY_ERRORS_FATAL", runsWins, "false"},
	"any_unparsed_is_failed":    {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", runsWins, "false"},
	"become":                    {"ANSIBLE_BECOME", runsWins, "false"},
	"become_allow_same_user":    {"ANSIBLE_BECOME_ALLOW_SAME_USER", runsWins, "false"},
	"become_ask_pass":           {"ANSIBLE_BECOME_ASK_PASS", runsWins, "false"},
	"become_method":             {"ANSIBLE_BECOME_METHOD", runsWins, "sudo"},
	"become_user":               {"ANSIBLE_BECOME_USER", runsWins, "root"},
	"collections_scan_sys_path": {"ANSIBLE_COLLECTIONS_SCAN_SYS_PATH", runsWins, "true"},
	"duplicate_dict_key":        {"ANSIBLE_DUPLICATE_YAML_DICT_KEY", runsWins, "warn"},
	"enable_task_debugger":      {"ANSIBLE_ENABLE_TASK_DEBUGGER", runsWins, "false"},
	"error_on_missing_handler":  {"ANSIBLE_ERROR_ON_MISSING_HANDLER", runsWins, "true"},
	"error_on_undefined_vars":   {"ANSIBLE_ERROR_ON_UNDEFINED_VARS", runsWins, "true"},
	"executable":                {"ANSIBLE_EXECUTABLE", runsWins, "/bin/sh"},
	"facts_modules":             {"ANSIBLE_FACTS_MODULES", runsWins, "smart"},
	"force_handlers":            {"ANSIBLE_FORCE_HANDLERS", runsWins, "false"},
	"gather_subset":             {"ANSIBLE_GATHER_SUBSET", runsWins, "all"},
	"gathering":                 {"ANSIBLE_GATHERING", runsWins, "implicit"},
	"host_pattern_mismatch":     {"ANSIBLE_HOST_PATTERN_MISMATCH", runsWins, "warning"},
	"interpreter_python":        {"ANSIBLE_PYTHON_INTERPRETER", runsWins, "auto"},
	"jinja2_native":             {"ANSIBLE_JINJA2_NATIVE", runsWins, "false"},
	"run_vars_plugins":          {"ANSIBLE_RUN_VARS_PLUGINS", runsWins, "demand"},
	"strategy":                  {"ANSIBLE_STRATEGY", runsWins, "linear"},
	"string_conversion_action":  {"ANSIBLE_STRING_CONVERSION_ACTION", runsWins, "warn"},
	"task_timeout":              {"ANSIBLE_TASK_TIMEOUT", runsWins, "0"},
	"transport":                 {"ANSIBLE_TRANSPORT", runsWins, "ssh"},

	// These would put kubespray's keys into the log, or leave them on the nodes.
	"always":                 {"ANSIBLE_DIFF_ALWAYS", runsWins, "false"},
	"display_args_to_stdout": {"ANSIBLE_DISPLAY_ARGS_TO_STDOUT", runsWins, "false"},
	"keep_remote_files":      {"ANSIBLE_KEEP_REMOTE_FILES", runsWins, "false"},

	"collections_path": {variable: "ANSIBLE_COLLECTIONS_PATH", treatment: joined},
	"library":          {variable: "ANSIBLE_LIBRARY", treatment: joined},
	"roles_path":       {variable: "ANSIBLE_ROLES_PATH", treatment: joined},
	"strategy_plugins": {variable: "ANSIBLE_STRATEGY_PLUGINS", treatment: joined},
}

// unsupported has the settings with which Ansible would see other variables than spraycan has checked the
// bundle against, or run tasks otherwise, and that no variable can undo. Each has the value that does no harm.
var unsupported = map[[2]string]string{
	{"defaults", "hash_behaviour"}:            "replace",
	{"defaults", "inject_facts_as_vars"}:      "true",
	{"defaults", "inventory_ignore_patterns"}: "",
	{"defaults", "precedence"}:                "",
	{"defaults", "private_role_vars"}:         "false",
	{"defaults", "vars_plugins_enabled"}:      "host_group_vars",
	{"inventory", "ignore_extensions"}:        "",
	{"tags", "run"}:                           "all",
	{"tags", "skip"}:                          "",
	{"defaults", "playbook_vars_root"}:        "top",
	{"defaults", "yaml_valid_extensions"}:     "",
	{"defaults", "allow_unsafe_lookups"}:      "false",
	{"defaults", "null_representation"}:       "",
	{"privilege_escalation", "become_exe"}:    "sudo",
	{"privilege_escalation", "become_flags"}:  "-H -S -n",
	{"sudo_become_plugin", "executable"}:      "sudo",
	{"sudo_become_plugin", "user"}:            "root",
	{"sudo_become_plugin", "flags"}:           "-H -S -n",
}

// Fit names, as "[section] key", what becomes of the settings in which a file differs from kubespray's.
type Fit struct {
	Used, Replaced []string
	// Refused keep the whole file from being used.
	Refused []string
}

// FitOver compares the user's file with kubespray's.
func (c *Config) FitOver(kubespray *Config) Fit {
	var fit Fit
	for key, value := range c.values {
		name := "[" + key[0] + "] " + key[1]
		theirs, isTheirs := kubespray.values[key]
		harmless, isUnsupported := unsupported[key]
		switch {
		case isTheirs && plain(theirs) == plain(value):
		case isUnsupported && plain(value) != harmless:
			fit.Refused = append(fit.Refused, name)
		case settings[key[1]].treatment == runsWins || key[1] == "inventory":
			fit.Replaced = append(fit.Replaced, name)
		default:
			fit.Used = append(fit.Used, name)
		}
	}
	for key := range kubespray.values {
		_, isKnown := settings[key[1]]
		if !isKnown && c.anywhere(key[1]) == "" && len(fit.Used) > 0 {
			fit.Refused = append(fit.Refused, "the lack of kubespray's ["+key[0]+"] "+key[1])
		}
	}
	for _, names := range [][]string{fit.Used, fit.Replaced, fit.Refused} {
		slices.Sort(names)
	}
	return fit
}

// plain has one spelling for true, and one for false.
func plain(value string) string {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return "true"
	case "false", "no", "off", "0":
		return "false"
	}
	return value
}

// anywhere returns a key's value in the sections of Ansible itself and of ssh.
func (c *Config) anywhere(key string) string {
	return cmp.Or(c.Get("ssh_connection", key), c.Get("connection", key), c.Get("inventory", key),
		c.Get("privilege_escalation", key), c.Get("diff", key), c.Get("defaults", key))
}

// SSHArgs returns the options that ssh gets.
func (c *Config) SSHArgs() string { return strings.ReplaceAll(c.anywhere("ssh_args"), "\n", " ") }

// Over returns variables, like those of os.Environ, with which Ansible reads this file in the place of
// kubespray's, and keeps the settings of that one too. What the variables set already wins over both.
// They stay as they are if the file has nothing to add, or is refused.
func (c *Config) Over(kubespray *Config, environ []string) []string {
	if fit := c.FitOver(kubespray); len(fit.Used) == 0 || len(fit.Refused) > 0 {
		return environ
	}
	set := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		set[name] = value
	}
	added := []string{"ANSIBLE_CONFIG=" + c.path}
	for key, s := range settings {
		value, isNeeded := s.value(key, c, kubespray, set[s.variable])
		if isNeeded {
			added = append(added, s.variable+"="+value)
		}
	}
	slices.Sort(added)
	return slices.Concat(environ, added)
}

// value returns what a setting's variable has to be, and false if that can stay as it is.
func (s setting) value(key string, users, kubespray *Config, present string) (string, bool) {
	own := users.anywhere(key)
	theirs := kubespray.anywhere(key)
	switch {
	case s.treatment == joined:
		paths := []string{cmp.Or(present, kubespray.Paths("defaults", key)), users.Paths("defaults", key)}
		joined := strings.Join(slices.DeleteFunc(paths, func(path string) bool { return path == "" }), ":")
		return joined, joined != present
	case present != "":
		return "", false
	case s.treatment == runsWins:
		return cmp.Or(theirs, s.fallback), own != "" || theirs != ""
	}
	return theirs, own == "" && theirs != ""
}

// Vault returns the file's sources of vault passwords, except those that a variable replaces.
func (c *Config) Vault(getenv func(string) string) vault.Options {
	values := map[string]string{
		"ANSIBLE_VAULT_PASSWORD_FILE": c.Paths("defaults", "vault_password_file"),
		"ANSIBLE_VAULT_IDENTITY_LIST": c.Get("defaults", "vault_identity_list"),
		"ANSIBLE_ASK_VAULT_PASS":      c.Get("defaults", "ask_vault_pass"),
	}
	return vault.FromVariables(func(name string) string {
		if getenv(name) != "" {
			return ""
		}
		return values[name]
	})
}
