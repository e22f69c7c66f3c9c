"""How often `prepare` stops on honest tables, and on tables whose scores would flatter.

    python -m benchmarks.leak_checks design|held-out [--messages]

Each line is a package, a table, its target and any columns to remove. The lists were written before
any result, and their labels are model-labelled. The checks were adjusted on the design lists alone.
"""

import argparse
import re
import time
from collections import Counter
from unittest import mock

from benchmarks.tables import PublicTable
from tuneline.data import leaks, training_rows
from tuneline.errors import TunelineError
from tuneline.params import SplitParams

DESIGN = {
    "honest": """
        modeldata credit_data Status
        modeldata cells class case
        modeldata mlc_churn churn
        modeldata hpc_data class
        modeldata concrete compressive_strength
        modeldata deliveries time_to_delivery
        modeldata lending_club Class
        modeldata attrition Attrition
        modeldata ames Sale_Price
        modeldata Sacramento price
        modeldata car_prices Price
        modeldata stackoverflow Remote
        modeldata taxi tip
        modeldata ad_data Class
        ggplot2 diamonds price
        ggplot2 mpg hwy
        ggplot2 midwest percollege
        datasets iris Species
        datasets mtcars mpg
        datasets quakes mag
        palmerpenguins penguins species
        Ecdat MedExp med
        Ecdat Computers price
        Ecdat Housing price
        AER DoctorVisits visits
        AER HMDA deny
        AER CPS1988 wage
        AER Affairs affairs
        AER CASchools math
        AER CollegeDistance education
        ISLR Auto mpg
        ISLR Default default
        ISLR College Private
        ISLR Hitters Salary
        ISLR Credit Balance
        ISLR Caravan Purchase
        MASS Boston medv
        MASS biopsy class
        MASS Cars93 Price
        MASS fgl type
        carData TitanicSurvival survived
        carData Chile vote
        carData Arrests released
        DAAG spam7 yesno
        dslabs olive area region
        openintro email spam
        openintro epa2021 comb_mpg city_mpg hwy_mpg
        Stat2Data Hawks Species
        mosaicData SaratogaHouses price
        nycflights13 planes seats
    """,
    "entity": """
        AER PSID7682 wage
        plm Males wage
        plm LaborSupply lnwg
        datasets ChickWeight weight
        lme4 sleepstudy Reaction
        nlme Orthodont distance
        nlme Milk protein
        geepack ohio resp
        geepack dietox Weight Feed
        gapminder gapminder lifeExp
        survival pbcseq bili
        COUNT rwm5yr docvis
        Ecdat Cracker choice
        AER TeachingRatings eval
        carData Blackmore exercise
        mosaicData Galton height
    """,
    "clock": """
        ggplot2 economics unemploy
        modeldata hotel_rates avg_price_per_room
        mosaicData Births births
        Ecdat Garch dm
        ggplot2 txhousing median
        Stat2Data CO2Hawaii CO2
        Stat2Data TechStocks AAPL
        nycflights13 weather pressure
    """,
    "column": """
        AER CreditCard card
        ISLR Wage wage
        ISLR Smarket Direction
        AER PSID1976 participation
        openintro ncbirths lowbirthweight
        openintro satgpa sat_sum
        Ecdat Mroz work
        wooldridge hprice2 price
        ggplot2 midwest poptotal
        survival flchain death
    """,
}
HELD_OUT = {
    "honest": """
        modeldata wa_churn churn
        modeldata biomass HHV sample dataset
        modeldata two_class_dat Class
        modeldata scat Species
        AER SwissLabor participation
        AER HealthInsurance insurance
        AER NMES1988 visits
        AER PhDPublications articles
        AER RecreationDemand trips
        AER SmokeBan smoker
        AER ResumeNames call
        AER BankWages job
        AER CPS1985 wage
        AER GSS7402 kids agefirstbirth
        AER Medicaid1986 visits
        carData BEPS vote
        carData SLID wages
        carData Salaries salary
        carData Wells switch
        carData Mroz lfp lwg
        carData Prestige prestige
        carData CES11 abortion
        carData WVS poverty
        Ecdat Benefits ui
        Ecdat BudgetFood wfood
        Ecdat Diamond price
        Ecdat Heating depvar
        Ecdat Star tmathssk
        Ecdat Workinghours hours
        ISLR Carseats Sales
        ISLR OJ Purchase
        MASS Pima.te type
        MASS birthwt low bwt
        MASS crabs sp
        MASS cats Hwt
        DAAG ais sex
        DAAG possum totlngth
        DAAG headInjury clinically.important.brain.injury
        dslabs brca y
        openintro bdims wgt
        openintro fastfood calories
        openintro babies bwt
        openintro loans_full_schema interest_rate grade sub_grade
        openintro yrbss weight
        mosaicData HELPrct substance
        mosaicData TenMileRace net
        Stat2Data Diamonds TotalPrice PricePerCt
        MatchIt lalonde re78
        psych sat.act ACT
        wooldridge k401ksubs e401k p401k
    """,
    "entity": """
        plm EmplUK emp
        plm RiceFarms price
        plm Crime crmrte lcrmrte
        AER Guns violent
        nlme Oxboys height
        MASS Sitka size
        MASS epil y
        geepack respiratory outcome
        geepack muscatine obese numobese
        HLMdiag wages lnw
        mlmRev egsingle math
        lme4 VerbAgg r2 resp
        multgee arthritis y
        Ecdat Yogurt choice
        sampleSelection nlswork ln_wage
        carData KosteckiDillon headache
    """,
    "clock": """
        gt sp500 volume
        mosaicData BirthsSSA births
        stevedata commodity_prices coffee_arabica
        fpp3 aus_accommodation Occupancy
        Ecdat Yen s
        robustbase NOxEmissions LNOx
        modeldata Chicago ridership
        modeldata drinks S4248SM144NCEN
    """,
    "column": """
        ISLR Weekly Direction
        wooldridge mroz inlf
        wooldridge wage1 wage
        Stat2Data Diamonds TotalPrice
        MASS birthwt low
        DAAG nassCDS dead
        wooldridge k401ksubs e401k
        Stat2Data Titanic Survived
        openintro mlbbat10 total_base
        carData Rossi arrest
    """,
}
# What each kind of question offers as its answer.
ANSWERS = {"entity": "split.group", "clock": "split.time", "column": "data.keep"}


def check(line: str) -> tuple[str, float]:
    """The message that stops `prepare`, if any, and the CPU seconds of the checks."""
    package, name, target, *drop = line.split()
    findings, seconds = [], []

    def timed(*arguments, **keywords):
        start = time.process_time()
        findings.append(leaks.check_rows(*arguments, **keywords))
        seconds.append(time.process_time() - start)
        return findings[0]

    with mock.patch.object(training_rows, "check_rows", timed):
        try:
            PublicTable(package, name, target, tuple(drop)).prepared(SplitParams())
        except TunelineError:
            if not findings:
                raise
    return findings[0].questions or "", seconds[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", choices=["design", "held-out"])
    parser.add_argument("--messages", action="store_true", help="Print each message too.")
    options = parser.parse_args()
    for kind, text in (DESIGN if options.tables == "design" else HELD_OUT).items():
        counts: Counter[str] = Counter()
        for line in map(str.strip, text.strip().splitlines()):
            try:
                message, seconds = check(line)
            except TunelineError as error:
                print(f"{kind:7}{line:55} refused before the checks: {error}")
                continue
            offered = re.findall(r"`((?:split\.group|split\.time|data\.keep): .*?)`", message)
            print(f"{kind:7}{line:55}{seconds:5.2f} s  {'; '.join(offered)}")
            if options.messages and message:
                print(message)
            counts["tables"] += 1
            counts["stops"] += bool(message)
            if kind in ANSWERS:
                counts["with that question"] += ANSWERS[kind] in message
        print(f"{kind}: {dict(counts)}\n")


if __name__ == "__main__":
    main()
