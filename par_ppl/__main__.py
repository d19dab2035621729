from par_ppl.cli import run

run()
