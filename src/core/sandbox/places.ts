// The places that every policy treats alike.

const words = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

/** They hold other programs' files and sockets. */
export const PRIVATE_FOLDERS = words("/tmp /var/tmp /run");

/** In the home: keys, tokens, shells' histories, browsers' profiles, and the sockets of containers and machines. */
export const KEYS_IN_HOME = words(
  ".ssh .gnupg .password-store .local/share/keyrings .pki .1password .config/op .config/sops .config/age",
  ".aws .azure .config/gcloud .kube .oci .config/doctl .fly .vault-token .terraform.d/credentials.tfrc.json .config/rclone",
  ".netrc .git-credentials .config/git/credentials .config/gh .config/hub .config/glab-cli .config/github-copilot",
  ".npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .pgpass .my.cnf",
  ".cache/huggingface/token .bash_history .zsh_history .local/share/fish",
  ".docker .config/containers .colima .lima .orbstack .rd",
  ".mozilla .config/google-chrome .config/chromium .config/BraveSoftware Library/Cookies",
);

/** Root can read these. */
export const KEYS_OF_SYSTEM = words("/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private");

/** Variables that name a key's file or a socket. */
export const KEY_VARIABLES = words(
  "SSH_AUTH_SOCK DOCKER_HOST GNUPGHOME KUBECONFIG AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS XDG_RUNTIME_DIR",
);

/** Of the files that govern what runs, those that an agent cannot create either. */
export const RESERVED_NAMES = words(".git .agentctl.json .mcp.json .claude .codex .gemini");
