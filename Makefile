tool := node tools/run.mjs
installed := node_modules/.package-lock.json
# Tests that take minutes have targets of their own.
on_engine := 'tests/[^/]+/(guests-)?engine\.test'
slow := $(on_engine) tests/install/ tests/languages/ tests/rehearsal/whole/
jest = mkdir -p .cache/results && npx jest --maxWorkers=100% --json --outputFile=.cache/results/$@.json

.PHONY: help build toolchain env generate lint format test test-engine test-faults test-mutations test-histories test-previews \
	test-rehearsal test-install test-executable test-languages test-live demo bench package record-release clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-20s %s\n", $$1, $$2 }' Makefile

# A linked node_modules belongs to another checkout.
$(installed): package-lock.json
	@test -L node_modules || npm ci --ignore-scripts >&2

build: $(installed) ## Build bin/pulumi-resource-proxmox, bin/pulumi-proxmox and the Node.js SDK
	@$(tool) tools/build/main.ts

toolchain: $(installed) ## Install Pulumi into .toolchain, unless yours has a Node.js host
	@$(tool) tools/toolchain/main.ts

env: build ## Print the lines that put pulumi and bin/ on PATH: eval "$(make -s env)"
	@$(tool) tools/toolchain/main.ts --env

demo: toolchain build ## Run examples/clone against the simulator with the real CLI
	@$(tool) tools/demo/main.ts

generate: $(installed) ## Write schema.json, the SDKs and the reference from the declarations
	@$(tool) tools/generate/main.ts

lint: build ## Check format, lint rules, types, import directions and generated files
	npx prettier --check --log-level warn .
	npx eslint .
	npx tsc
	npx tsc --project tools/build/tsconfig.sdk.json --noEmit
	npx depcruise provider simulator tools
	$(tool) tools/generate/main.ts --check

format: $(installed) ## Format all code
	npx prettier --write --log-level warn .

test: toolchain build ## Run the tests; ARGS goes to jest
	$(jest) $(ARGS) $(addprefix --testPathIgnorePatterns=,$(slow))

test-engine: toolchain build ## Run each subject's tests under the real engine, of which test runs the main job's
	$(jest) $(on_engine) $(ARGS)

test-faults: $(installed) ## Run the whole fault matrix, of which test runs a sample; FAULTS is a pattern for its cases
	export FAULTS="$${FAULTS:-.}"; $(jest) tests/faults/matrix $(ARGS)

test-histories: toolchain build ## Play HISTORIES random histories from SEED, and a sample under the real engine
	$(tool) tests/histories/main.ts $(or $(HISTORIES),5000) $(or $(SEED),1)
	export IMAGES=1; $(tool) tests/histories/main.ts $(or $(IMAGE_HISTORIES),300) $(or $(SEED),1)
	export ON_ENGINE=$(or $(ON_ENGINE),12); $(jest) tests/histories/engine $(ARGS)

test-previews: $(installed) ## Measure how true previews are, on PREVIEWS generated changes from SEED
	$(tool) tests/previews/main.ts $(or $(PREVIEWS),5000) $(or $(SEED),1)

test-rehearsal: toolchain build ## Rehearse under the real engine, and copy a cluster with each kind of resource
	$(jest) tests/rehearsal/whole $(ARGS)

test-mutations: $(installed) ## Run Stryker over the planner, the steps and the safety rules; see docs/failures.md
	@npm install --silent --ignore-scripts --prefix .cache/stryker @stryker-mutator/core@9.6.1 @stryker-mutator/mocha-runner@9.6.1 mocha@11.8.0
	.cache/stryker/node_modules/.bin/stryker run tests/mutations/stryker.config.mjs $(ARGS)

test-install: toolchain package ## Install the package outside the checkout, under other Node.js and Pulumi versions too
	$(jest) tests/install $(ARGS)

test-executable: toolchain build ## Run the real-engine tests with the self-contained plugin of the archives
	@$(tool) tools/package/main.ts --executable
	export ENGINE_PLUGIN=executable; $(jest) 'engine\.test' $(ARGS)

test-languages: package ## Run the Python, Go, YAML and Java examples
	@$(tool) tools/toolchain/main.ts --all-languages
	$(jest) tests/languages $(ARGS)

test-live: toolchain build ## Run the acceptance suite on a real cluster; see docs/acceptance.md
	@$(tool) tests/live/main.ts $(ARGS)

bench: toolchain build ## Run each benchmark of tools/bench, or those in ONLY="startup ..."; see docs/performance.md
	@printf '| Work | Measured | Target |\n|---|---|---|\n'
	@for name in $(or $(ONLY),$(basename $(notdir $(basename $(wildcard tools/bench/*.bench.ts))))); do \
		$(tool) tools/bench/$$name.bench.ts || exit; done

package: build ## Write the npm tarball and the plugin archives to dist/release
	@$(tool) tools/package/main.ts

record-release: toolchain build ## Store this version's schema and stacks, which later versions must stay compatible with
	npx jest --runInBand --testMatch '**/tests/compatibility/record.ts'

clean: ## Delete what the build made, but not the toolchain
	rm -rf bin dist .cache
