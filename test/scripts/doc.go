// Package scripts tests the spraycan binary through scripts that run it as a user would.
// Each file testdata/TOPIC/SCENARIO.txtar is one scenario, and begins by saying what it shows:
//
//	go test ./test/scripts -run TestScripts/TOPIC/SCENARIO
//
// The language is that of github.com/rogpeppe/go-internal/testscript. A script starts in its own
// directory, $WORK, which is also its home and holds its cache and its site. It has none of the
// caller's variables but PATH, and its proxy is a closed port. $SPRAYCAN is the binary, and $KEY
// and $PUB are a key pair. $GOOS and $GOARCH are Go's, $TEST_BINARY is another program in Go, and
// the condition [root] holds for root. Tests that need root, a signal or a terminal, or that
// compute what a script cannot say, are in test/e2e.
//
// Below, a FILE that is read may also be stdout or stderr. A LINE is text, or @FILE for the text of
// a file with each ${NAME} filled in. Commands marked ! can be negated. Commands that only check
// or set up leave stdout and stderr as they are.
//
// Running programs (run_test.go):
//
//	spraycan ARG...              run spraycan, which must succeed
//	exits CODE PROGRAM ARG...    run spraycan or another program, which must exit with CODE
//	build BUNDLE FLAG...         build with $KEY
//	build-fails CODE FLAG...     a build must exit with CODE and leave no bundle
//	fake PROGRAM LINE...         put a shell script on PATH, ahead of the real program
//	need tool PROGRAM...         skip without the programs, or fail under SPRAYCAN_TEST_ALL
//	need shared                  the same for the reference data, which is then at $SHARED
//
// Files (files_test.go):
//
//	write [-x] FILE LINE...      write lines; -x makes the file a program
//	append FILE LINE...          add lines
//	write-bytes FILE STRING      write exactly a Go string's bytes, with escapes such as \r and \xff
//	save-on-windows FILE COPY    write a copy with a byte order mark and CRLF
//	noise FILE SEED SIZE         write bytes that do not compress
//	replace FILE OLD NEW         replace the first OLD, which must be there
//	checksum VAR FILE            set a variable to sha256:…
//	size VAR FILE                set a variable to the number of bytes
//	blob VAR DIR DIGEST          set a variable to the path of a blob in a cache or a site
//	snapshot DIR FILE            write each path below DIR with its checksum, for cmp
//	! glob [-count=N] PATTERN    some path matches, or exactly N; the first is then $MATCH
//
// Checks (checks_test.go):
//
//	! contains FILE TEXT...      the file has each text; negated, it has none
//	! equal A B                  two words are the same
//	! count N FILE TEXT          the file has the text exactly N times
//	holds FILE LINE...           the file is exactly these lines; with none, it is empty
//	capture VAR FILE [REGEXP]    set a variable to the text, or to the first group of a match
//	! json FILE QUERY [WANT]     a JMESPath query gives WANT, in YAML's notation; by default true
//	! yaml FILE QUERY [WANT]     the same for a YAML file
//	query VAR FILE QUERY         set a variable to what a query of a JSON or YAML file gives
//
// The simulated upstream (upstream_test.go):
//
//	spec LINE...                 write spraycan.yaml: the name prod, the lines, and the upstreams so far
//	mini                         write test/mini's tree, hosts.ini, and a spec of the lines $MINI;
//	                             $NEWER and $OLDER are the tree's versions of Kubernetes
//	add-file URL TEXT|@FILE      serve a file, and set $CHECKSUM
//	add-files URL DIR            serve each file of a directory below a URL
//	add-image REF [PLATFORM...]  serve an index, and set $DIGEST
//	add-single REF PLATFORM      serve an image that has no index
//	add-signature REF            serve what cosign would, whose layer is no tarball
//	stop-upstream                answer nothing any more
//	refuse [STATUS PART...]      answer so for paths with one of the parts; alone, answer all again
//	requests                     print the requests since the last time
//
// What a build decided (results_test.go):
//
//	planned KIND FLAG...         run plan, and print the references of one kind, each on a line
//	load-spec FILE               print a spec as spraycan understands it, as JSON
//	locked REF                   print an artifact of spraycan.lock, as JSON
//	valid-sbom FILE              the file passes CycloneDX's schema, with canonical package URLs
//	manifest BUNDLE              print a bundle's manifest, as JSON
//
// A real release of kubespray, from the reference data (release_test.go):
//
//	release VERSION [LINE...]    write its variables, an inventory with these group_vars, and a spec
//	                             of the lines $RELEASE
//	build-with-stand-ins         serve a stand-in for each file and image of its plan; build prod.tar
//
// Charts and archives (charts_test.go). A CHART is NAME VERSION, then perhaps a DIR of its files
// or the @FILE of its archive:
//
//	pod FILE IMAGE               write the manifest of a pod
//	pack FILE DIR                write a tar.gz of what is in a directory
//	pack-chart FILE CHART        write a chart's archive
//	add-chart REPO CHART         serve a repository of that one chart
//	push-chart FILE              have helm push an archive to oci://example.org/charts
//
// What is on the builder's disk (local_test.go):
//
//	image-dir DIR PLATFORM ARG...  write an OCI layout of an image with no name; an ARG is the
//	                             directory of a layer, or a variable as NAME=VALUE
//	deb FILE NAME VERSION ARCH [DEPENDENCY...]  build a package, with any files below BASE.root
//
// The site (site_test.go):
//
//	install BUNDLE FLAG...       install with $PUB, at an address where nothing answers
//	installed                    mini, build 1.tar, install it, and fake an idle ansible-playbook
//	serve [BUNDLE FLAG...]       install and serve, or serve what is installed; sets $SITE (a URL),
//	                             $ADDRESS and $CA, and logs to serve.log
//	stop-serving                 stop that server
//	get PATH [STATUS]            print a page of the site, whose status must be STATUS, or 200
//
// Addons and a real API server (addons_test.go):
//
//	addon-images FILE NAME       print the images of an addon, from the output of plan --json
//	addon-cluster                start kube-apiserver, whose --kubeconfig flag is $CLUSTER; upstream's
//	                             kubectl and helm note each use in the file used, and run the real ones
//	install-addons LIST          build and install a bundle of these addons and those two clients
//	kubectl ARG...               run kubectl on that cluster
//	revisions                    print its objects, each with its resource version
//	living KINDS NAME...         exactly these objects of the kinds exist, and are not being deleted
//	unprotect CLAIM...           take the finalizers off persistent volume claims
//
// Repositories of roles and packages (repositories_test.go):
//
//	galaxy-role NAME DIR         serve a role with the files of a directory, at $ROLE_URL
//	debian-repo PACKAGE...       serve packages such as 'app=1 lib' from $REPO_DIR, at $REPO_URL
//	! apt-update URL KEY         real apt reads a flat repository, which KEY must have signed
//
// What v0.1.0 and v0.4.0 wrote (format1_test.go):
//
//	format1                      copy its spec, lock and bundles; install and serve then take its key
//	format1-site                 unpack its site
//	format1-tree                 unpack the tree that its bundle was made from
//	format1-is-served            the site serves that bundle
//	format2                      copy a bundle and a delta of format 2, as format1 does
//
// Gaps (gaps_test.go):
//
//	plan-gaps FLAG...            run plan, and print the IDs of its gaps, sorted
//	secret-gaps FLAG...          the same for gaps about secrets; plan must not show the canary
//	waive ID...                  add waivers to spraycan.yaml
//	gap-while-pinned ID LINE...  only a waiver lets a spec of these lines lock, also once it has a lock
//	contains-lines FILE TEXT     the file has each line of the text
//	omit-length LINE...          upstream gives this answer to all, and does not say how long it is
//	rpm-repo PACKAGE...          as debian-repo, for RPMs: a name, then those that it conflicts with
//
// Secrets (secrets_test.go). Each has the canary in it, the word Canary7Leak:
//
//	no-canary PATH...            it is in no file at or below a path, even compressed or in base64
//	canary-key FILE              write a private key
//	secret-files DIR...          write keys, logins and states, under names that say little
//	secret-settings              set $SECRETS to a YAML mapping that has $SECRET_COUNT secrets
//	base64 VAR FILE              set a variable to a file in base64
//	quote VAR FILE               set a variable to a file as a quoted string
//	vault-project                mini, with the inventory prod, the spec $VAULTED and the flag $PASSWORD
//
// Trees (trees_test.go):
//
//	copy-dir FROM TO             copy a directory
//	collection DIR               write the collection acme.ops, and a requirements.yml for it
//	commit-all DIR...            make each directory a git repository, and commit its files
//	serve-dir VAR DIR            serve a directory, and set a variable to its URL
//	github-archive FILE TOP N    pack kubespray as GitHub does, under TOP, at gzip's level N
//	trees1                       copy an addon and a collection, with locks that v0.1.0 wrote for them
//	manual-page PATH             print a page of docs/
//
// Editing files (edit_test.go):
//
//	replace-all RE NEW FILE...   replace each match of a regular expression; NEW has Go's escapes
//	utf-16 FILE...               save in UTF-16
//	cut FILE SIZE COPY           copy the first bytes, or with -N all but the last N
//	drop-keys FILE PATH...       delete keys of a JSON file; runs.effect is in each item of runs
//	set-key FILE KEY QUERY       set a key of a JSON file to what a query gives
//
// Versions (versions_test.go). A RUN is a playbook command's words, to which --skip-preflight is added:
//
//	supports RELEASE             make mini's tree a RELEASE: 'v2.30.0 1.33.1', with perhaps more versions
//	releases RELEASE...          install prod/1, prod/2…; fake an ansible-playbook that notes each run
//	                             in the file played, and fails while the file fail exists
//	passes RUN                   the run succeeds
//	fails-in-ansible RUN         the run starts, and its playbook fails
//	refuses RUN REGEXP           the run is refused for its versions, and plays nothing
//	refresh-fails CODE FLAG...   refresh exits with CODE, and changes neither spec nor lock
//
// Charts that a release installs (cilium_test.go):
//
//	cilium-release LINE...       release v2.31.0 with Cilium, whose chart's values can add images
//	build-with-helm              build-with-stand-ins, with a helm that leaves the file ran
//
// Signatures (signatures_test.go):
//
//	registry-with-api VAR        start a registry that has the referrers API, and set a variable to its address
//	docker-registry VAR          the same for Debian's registry, which lacks that API
//	push-image REF               push an index to such a registry, and set $DIGEST
//	cosign-sign FORMAT KEY ARG...  real cosign signs, as a tag or as a bundle, with no transparency log
//
// Real Ansible (ansible_test.go):
//
//	evaluate EXPRESSION FLAG...  write show/HOST.json for each host, with the tree and overrides in run/
package scripts
