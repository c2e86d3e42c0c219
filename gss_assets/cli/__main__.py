from gss_assets.cli import main

main(prog_name="gss")
