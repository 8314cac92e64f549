"""A small made-up data set for the popgen example, and what it must give."""
import random
import shutil
import subprocess

from sandbox import SOURCE

EXAMPLE = SOURCE / "conf/examples/popgen"
POPULATIONS = (EXAMPLE / "populations.txt").read_text().split()
PEOPLE, SITES = 4, 300


def make(box):
    """Copies the example into the box. Returns the VCF, the table and the diversities."""
    shutil.copytree(EXAMPLE, box.path, dirs_exist_ok=True)
    chance = random.Random(1)
    people = [(f"{population}{n}", population) for population in POPULATIONS for n in range(PEOPLE)]
    diversity = dict.fromkeys(POPULATIONS, 0.0)
    vcf = (
        "##fileformat=VCFv4.2\n##contig=<ID=1>\n"
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(name for name, _ in people)
        + "\n"
    )
    for site in range(1, SITES + 1):
        vcf += f"1\t{site}\t.\tA\tC\t.\t.\t.\tGT"
        for population in POPULATIONS:
            share, total = chance.random(), 2 * PEOPLE
            alleles = [int(chance.random() < share) for _ in range(total)]
            diversity[population] += (
                2 * sum(alleles) * (total - sum(alleles)) / (total * (total - 1))
            )
            vcf += "".join(f"\t{a}|{b}" for a, b in zip(alleles[::2], alleles[1::2]))
        vcf += "\n"
    table = "sample\tpopulation\n" + "".join(
        f"{name}\t{population}\n" for name, population in people
    )
    packed = subprocess.run(["bgzip"], input=vcf.encode(), capture_output=True, check=True).stdout
    return packed, table.encode(), diversity
