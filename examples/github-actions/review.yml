# Has Codex review each pull request. A blocking finding fails the run, and the run's summary lists the findings.
# The variable AGENTCTL_PACKAGE is the URL of the file that `npm pack` makes of agentctl.
name: Review
on: pull_request
permissions:
  contents: read
jobs:
  review:
    # A fork's run gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install
        env:
          AGENTCTL_PACKAGE: ${{ vars.AGENTCTL_PACKAGE }}
        run: |
          npm install -g "$AGENTCTL_PACKAGE"
          agentctl agents install codex --yes
          sudo apt-get update && sudo apt-get install -y bubblewrap socat
          # Ubuntu keeps bubblewrap from making its namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Review
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          BASE: ${{ github.base_ref }}
          TITLE: ${{ github.event.pull_request.title }}
        run: |
          agentctl review codex --base "origin/$BASE" --task="$TITLE" --sandbox \
            --no-daemon --summary "$GITHUB_STEP_SUMMARY"
