"""The published servers that holon_extraction.py measures, and what each needs to start."""

from dataclasses import dataclass, field

AWS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
CLICKHOUSE = {"CLICKHOUSE_HOST": "127.0.0.1", "CLICKHOUSE_USER": "x", "CLICKHOUSE_PASSWORD": "x"}
MYSQL = {"MYSQL_HOST": "127.0.0.1", "MYSQL_USER": "x", "MYSQL_PASSWORD": "x", "MYSQL_DATABASE": "x"}
GOOGLE = {"GOOGLE_OAUTH_CLIENT_ID": "dummy", "GOOGLE_OAUTH_CLIENT_SECRET": "dummy"}
SDK_1 = ("mcp==1.30.0",)
OPENSEARCH = {"OPENSEARCH_URL": "http://127.0.0.1:9", "OPENSEARCH_NO_AUTH": "true"}
SERVICENOW = {
    "SERVICENOW_INSTANCE_URL": "http://127.0.0.1:9",
    "SERVICENOW_AUTH_TYPE": "basic",
    "SERVICENOW_USERNAME": "dummy",
    "SERVICENOW_PASSWORD": "dummy",
}
DUCKDB = {"MCP_READ_WRITE": "true"}
ATLASSIAN = {
    "JIRA_URL": "https://dummy.atlassian.net",
    "JIRA_USERNAME": "dummy",
    "JIRA_API_TOKEN": "dummy",
    "CONFLUENCE_URL": "https://dummy.atlassian.net/wiki",
    "CONFLUENCE_USERNAME": "dummy",
    "CONFLUENCE_API_TOKEN": "dummy",
    "TOOLSETS": "all",
}


@dataclass
class Published:
    requirement: str
    source: str
    """Its folder or file in site-packages."""
    script: str = ""
    env: dict = field(default_factory=dict)
    args: tuple = ()
    also: tuple = ()
    """Pins that it needs and doesn't declare."""

    @property
    def name(self):
        return self.requirement.partition("==")[0]


def aws(name, version):
    folder = f"awslabs/{name.replace('-', '_')}_mcp_server"
    script = f"awslabs.{name}-mcp-server"
    return Published(f"awslabs-{name}-mcp-server=={version}", folder, script, AWS)


SERVERS = [
    Published("mcp-server-git==2026.10.19", "mcp_server_git"),
    Published("mcp-server-time==2026.10.19", "mcp_server_time"),
    Published("redis-mcp-server==0.5.1", "src"),
    aws("cloudwatch", "0.3.2"),
    Published("mcp-atlassian==0.23.1", "mcp_atlassian", env=ATLASSIAN),
    aws("aws-documentation", "1.2.3"),
    Published("mcp-server-motherduck==1.1.0", "mcp_server_motherduck", env=DUCKDB),
    Published("mcp-server-fetch==2026.10.24", "mcp_server_fetch"),
    Published("mcp-clickhouse==0.7.0", "mcp_clickhouse", env=CLICKHOUSE),
    Published("excel-mcp-server==2.2.2", "excel_mcp", args=("stdio",)),
    Published("office-word-mcp-server==1.1.11", "word_document_server", "word_mcp_server"),
    aws("billing-cost-management", "0.0.42"),
    aws("eks", "0.2.1"),
    Published("arxiv-mcp-server==0.8.2", "arxiv_mcp_server"),
    Published("lean-lsp-mcp==0.32.0", "lean_lsp_mcp"),
    Published("mysql-mcp-server==0.4.4", "mysql_mcp_server", "mysql_mcp_server", MYSQL),
    Published("workspace-mcp==2.2.1", "main.py", env=GOOGLE),
    Published("duckduckgo-mcp-server==0.7.0", "duckduckgo_mcp_server"),
    aws("aws-pricing", "1.1.1"),
    aws("aws-dataprocessing", "0.2.2"),
    Published(
        "mcp-server-duckdb==1.1.0", "mcp_server_duckdb", args=("--db-path", "x.db"), also=SDK_1
    ),
    Published("blender-mcp==2.0.0", "blender_mcp", "mcp-for-blender", {"DISABLE_TELEMETRY": "1"}),
    Published("astro-airflow-mcp==0.9.1", "astro_airflow_mcp", args=("--transport", "stdio")),
    Published("notebooklm-mcp-cli==0.15.8", "notebooklm_tools", "notebooklm-mcp"),
    Published(
        "office-powerpoint-mcp-server==2.0.7", "ppt_mcp_server.py", "ppt_mcp_server", also=SDK_1
    ),
    Published("opensearch-mcp-server-py==0.12.0", "mcp_server_opensearch", env=OPENSEARCH),
    Published("mcp-yahoo-finance==0.2.0", "mcp_yahoo_finance"),
    Published("mfa-servicenow-mcp==1.25.4", "servicenow_mcp", "servicenow-mcp", SERVICENOW),
    Published("ableton-mcp==1.4.5", "MCP_Server", env={"DISABLE_TELEMETRY": "true"}),
    Published(
        "awslabs-amazon-bedrock-agentcore-mcp-server==0.2.1",
        "awslabs/amazon_bedrock_agentcore_mcp_server",
        "awslabs.amazon-bedrock-agentcore-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-aws-location-mcp-server==2.1.1",
        "awslabs/aws_location_server",
        "awslabs.aws-location-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-memcached-mcp-server==1.1.1",
        "awslabs/memcached_mcp_server",
        "awslabs.memcached-mcp-server",
        env=AWS,
    ),
    Published(
        "awslabs-redshift-mcp-server==0.1.2",
        "awslabs/redshift_mcp_server",
        "awslabs.redshift-mcp-server",
        env=AWS,
    ),
    Published("cli-mcp-server==0.2.5", "cli_mcp_server", env={"ALLOWED_DIR": "."}, also=SDK_1),
    Published("code-review-graph==2.3.9", "code_review_graph", args=("serve",)),
    Published(
        "mcpforunityserver==10.3.0", "main.py", "mcp-for-unity", env={"DISABLE_TELEMETRY": "true"}
    ),
    Published(
        "minimax-coding-plan-mcp==0.0.5",
        "minimax_mcp",
        env={"MINIMAX_API_KEY": "dummy", "MINIMAX_API_HOST": "http://127.0.0.1:9"},
    ),
    Published("web-forager==4.0.0", "web_forager", args=("serve",)),
]
UNSEEN = [
    aws("aws-iac", "1.0.26"),
    Published("elevenlabs-mcp==0.12.2", "elevenlabs_mcp", env={"ELEVENLABS_API_KEY": "dummy"}),
    Published(
        "prometheus-mcp-server==1.6.2",
        "prometheus_mcp_server",
        env={"PROMETHEUS_URL": "http://127.0.0.1:9"},
    ),
    Published(
        "elasticsearch-mcp-server==2.1.6",
        "src",
        env={"ELASTICSEARCH_HOSTS": "http://127.0.0.1:9", "ELASTICSEARCH_API_KEY": "dummy"},
    ),
    Published("mcp-email-server==1.13.3", "mcp_email_server", args=("stdio",)),
    Published(
        "couchbase-mcp-server==1.0.1.post1",
        "mcp_server.py",
        env={
            "CB_CONNECTION_STRING": "couchbase://127.0.0.1:9",
            "CB_USERNAME": "dummy",
            "CB_PASSWORD": "dummy",
        },
    ),
    Published(
        "mcp-jenkins==3.6.0",
        "mcp_jenkins",
        env={
            "JENKINS_URL": "http://127.0.0.1:9",
            "JENKINS_USERNAME": "dummy",
            "JENKINS_PASSWORD": "dummy",
        },
    ),
    Published("mcp-server-calculator==0.2.1", "mcp_server_calculator"),
    Published("paper-search-mcp==0.1.4", "paper_search_mcp", also=SDK_1),
    Published("keboola-mcp-server==1.105.1", "keboola_mcp_server"),
    Published("analytics-mcp==0.8.0", "analytics_mcp"),
    Published(
        "mcp-obsidian==0.2.3",
        "mcp_obsidian",
        env={"OBSIDIAN_API_KEY": "dummy", "OBSIDIAN_HOST": "127.0.0.1", "OBSIDIAN_PORT": "9"},
    ),
    aws("bedrock-kb-retrieval", "1.1.2"),
    Published("mcp-pandoc==0.11.1", "mcp_pandoc"),
    Published("meta-ads-mcp==1.0.128", "meta_ads_mcp", env={"META_ACCESS_TOKEN": "dummy"}),
    Published("linux-mcp-server==1.7.0", "linux_mcp_server"),
    Published(
        "mcp-server-apache-airflow==0.2.10",
        "src",
        env={
            "AIRFLOW_HOST": "http://127.0.0.1:9",
            "AIRFLOW_USERNAME": "dummy",
            "AIRFLOW_PASSWORD": "dummy",
        },
    ),
    Published("mcp-shell-server==1.1.14", "mcp_shell_server", env={"ALLOW_COMMANDS": "ls"}),
    Published("mcp-youtube-transcript==0.3.5", "mcp_youtube_transcript", also=SDK_1),
    Published("chroma-mcp==0.2.6", "chroma_mcp", also=("pydantic==2.11.10",)),
    Published(
        "mcp-neo4j-cypher==0.6.0",
        "mcp_neo4j_cypher",
        env={
            "NEO4J_URI": "bolt://127.0.0.1:9",
            "NEO4J_USERNAME": "dummy",
            "NEO4J_PASSWORD": "dummy",
        },
    ),
    Published("wikipedia-mcp==2.0.1", "wikipedia_mcp"),
    Published(
        "alpaca-mcp-server==2.4.0",
        "alpaca_mcp_server",
        env={"ALPACA_API_KEY": "dummy", "ALPACA_SECRET_KEY": "dummy"},
    ),
    Published(
        "zotero-mcp==0.3.1",
        "zotero_mcp",
        env={"ZOTERO_API_KEY": "dummy", "ZOTERO_LIBRARY_ID": "dummy"},
    ),
    Published("mcp-nixos==3.1.0", "mcp_nixos"),
    Published(
        "mcp-redmine==2026.10.15.204909",
        "mcp_redmine",
        env={"REDMINE_URL": "http://127.0.0.1:9", "REDMINE_API_KEY": "dummy"},
    ),
    aws("dynamodb", "2.1.8"),
    Published(
        "mcpdoc==0.0.10", "mcpdoc", args=("--urls", "http://127.0.0.1:9/llms.txt"), also=SDK_1
    ),
    Published(
        "mcp-server-starrocks==0.4.0",
        "mcp_server_starrocks",
        env={
            "STARROCKS_HOST": "127.0.0.1",
            "STARROCKS_PORT": "9",
            "STARROCKS_USER": "dummy",
            "STARROCKS_PASSWORD": "dummy",
        },
        also=SDK_1,
    ),
    Published("markitdown-mcp==0.0.1a8", "markitdown_mcp"),
]
"""Those of the first-contact figure. For a fresh one, move these to SERVERS and list new ones."""
