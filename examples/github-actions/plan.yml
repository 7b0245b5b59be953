# Works through TODO.md and opens a pull request. A later run goes on with the same branch and the same request.
# The variable AGENTCTL_PACKAGE is the URL of the file that `npm pack` makes of agentctl.
# The repository's settings must allow GitHub Actions to create pull requests.
name: Plan
on: workflow_dispatch
concurrency: plan
permissions:
  contents: write
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install
        env:
          AGENTCTL_PACKAGE: ${{ vars.AGENTCTL_PACKAGE }}
        run: |
          npm install -g "$AGENTCTL_PACKAGE"
          agentctl agents install claude --yes
          agentctl agents install codex --yes
          sudo apt-get update && sudo apt-get install -y bubblewrap socat
          # Ubuntu keeps bubblewrap from making its namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Work through the plan
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          # The sandbox passes this on to no agent and no check.
          GH_TOKEN: ${{ github.token }}
          CHECK: npm test
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          if git show-ref --quiet origin/agentctl/todo; then git branch agentctl/todo origin/agentctl/todo; fi
          agentctl plan TODO.md --agent claude --check "$CHECK" --review codex --budget 20 \
            --pr --no-daemon --summary "$GITHUB_STEP_SUMMARY"
